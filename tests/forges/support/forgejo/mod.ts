// A simulated Forgejo. Its answers and payloads follow those of Gitea 1.25.5, which `deno task gitea` runs.
export { faults } from "../../../support/github/faults.ts";
export { Forgejo } from "./forgejo.ts";
