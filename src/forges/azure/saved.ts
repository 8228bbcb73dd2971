import { NOWHERE, type SavedPayloads, SECRET } from "../doctor/saved.ts";

export const savedPayloads: SavedPayloads = {
  recognises: (payload) => "eventType" in payload && "resource" in payload,
  eventOf: ({ eventType }) => String(eventType),
  signing: { AZURE_WEBHOOK_MODE: "header", AZURE_WEBHOOK_HEADER: "x-secret", AZURE_WEBHOOK_SECRET: SECRET },
  standIn: { AZURE_TOKEN: SECRET, AZURE_ORG_URL: `${NOWHERE}/org` },
  headers: () => ({ "x-secret": SECRET }),
};
