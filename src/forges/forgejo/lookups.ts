export { repoPath } from "./repos.ts";
