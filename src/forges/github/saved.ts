import { hubPayloads, type SavedPayloads, SECRET } from "../doctor/saved.ts";

export const savedPayloads: SavedPayloads = {
  ...hubPayloads,
  recognises: (payload) => ["sender", "repository", "zen"].some((key) => key in payload),
  signing: { WEBHOOK_SECRET: SECRET },
  standIn: { GITHUB_AUTH_SOURCE: "pat", GITHUB_PAT_VAR: "", GITHUB_PAT: SECRET },
};
