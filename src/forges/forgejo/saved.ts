import { hubPayloads, NOWHERE, type SavedPayloads, SECRET } from "../doctor/saved.ts";

export const savedPayloads: SavedPayloads = {
  ...hubPayloads,
  recognises: ({ sender }) => "username" in Object(sender),
  signing: { FORGEJO_WEBHOOK_SECRET: SECRET },
  standIn: { FORGEJO_TOKEN: SECRET, FORGEJO_URL: NOWHERE },
};
