import type { Settings } from "../../config/settings.ts";
import type { UsageError } from "../../system/errors.ts";
import { logReader } from "../checks-log.ts";
import { INIT_REPLACES, tokenRejection } from "../credential.ts";
import type { Connection, ForgeError, Identity } from "../forge.ts";
import type { Wanted } from "../polling/source.ts";
import type { Rest } from "../rest.ts";
import { hasWrite } from "./access.ts";
import { confirm } from "./confirm.ts";
import { Account } from "./rows.ts";
import { findTeam, isInAny } from "./teams.ts";

const TOKEN = {
  title: "Forgejo",
  token: "FORGEJO_TOKEN",
  address: "FORGEJO_URL",
  ifDead: INIT_REPLACES,
  ifRefused: "a token without read:user needs FORGEJO_BOT_ID",
};

export interface ConnectionParts {
  api: Rest;
  fetch: typeof fetch;
  url: string;
  /** For git. */
  token: string;
  host: string;
  settings: Settings;
  /** The account's id, or 0 if the token is to be asked. */
  botId: number;
  /** Absent unless it is polled. */
  wanted?: Wanted;
}

export const connect = (
  { api, fetch, url, token, host, settings, botId, wanted }: ConnectionParts,
): Connection => ({
  forge: "forgejo",
  budget: api.budget,
  polling: wanted && {
    ...wanted,
    open: async () => (await import("./poll/source.ts")).forgejoSource(api, host),
  },
  identify: () => identify(api, botId, settings),
  hasWrite: ({ repo }, actor) => hasWrite(api, repo, actor),
  isInTeam: async (_, actor, team) => isInAny(api, [await findTeam(api, team)], actor),
  confirm: (event, _received, policy) => confirm(api, event, policy),
  readItem: async (address) => (await import("./current-item.ts")).readItem(api, host, address),
  account: async () => (await import("./setup/account.ts")).accountOf(api, settings),
  codeHost: async (repo) => (await import("./code-host/mod.ts")).forgejoCodeHost(api, url, token, repo),
  async checks(pull) {
    const askForLog = logReader(fetch, `${url}/api/v1`, { authorization: `token ${token}` }, api.budget);
    return (await import("./checks.ts")).readChecks(api, askForLog, pull);
  },
  async feedback() {
    const { forgejoFeedback } = await import("./feedback.ts");
    const writer = api.forFeedback();
    return forgejoFeedback(writer, () => identify(writer, botId, settings));
  },
  async *diagnose(examination) {
    const { diagnose } = await import("./diagnose.ts");
    yield* diagnose(api, botId, examination);
  },
});

async function identify(api: Rest, botId: number, settings: Settings): Promise<Identity> {
  const rejection = (error: ForgeError): UsageError => tokenRejection(error, TOKEN, settings);
  if (!botId) {
    const { id, login } = await api.account("/user", Account, rejection);
    return { ids: [id], login, source: "token" };
  }
  // A token that lacks read:user gets a 403, so this still shows a dead one.
  const answer = await api.get("/user");
  if (answer.status === 401) throw rejection(answer.failure());
  return { ids: [botId], login: `user ${botId}`, source: "token" };
}
