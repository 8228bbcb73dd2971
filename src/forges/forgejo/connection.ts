import type { Settings } from "../../config/settings.ts";
import type { Connection, Identity } from "../forge.ts";
import type { Wanted } from "../polling/source.ts";
import type { Rest } from "../rest.ts";
import { hasWrite } from "./access.ts";
import { confirm } from "./confirm.ts";
import { Account } from "./rows.ts";
import { findTeam, isInAny } from "./teams.ts";

export interface ConnectionParts {
  api: Rest;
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

export const connect = ({ api, url, token, host, settings, botId, wanted }: ConnectionParts): Connection => ({
  forge: "forgejo",
  budget: api.budget,
  polling: wanted && {
    ...wanted,
    open: async () => (await import("./poll/source.ts")).forgejoSource(api, host),
  },
  identify: () => identify(api, botId),
  hasWrite: ({ repo }, actor) => hasWrite(api, repo, actor),
  isInTeam: async (_, actor, team) => isInAny(api, [await findTeam(api, team)], actor),
  confirm: (event, _received, policy) => confirm(api, event, policy),
  account: async () => (await import("./setup/account.ts")).accountOf(api, settings),
  codeHost: async (repo) => (await import("./code-host/mod.ts")).forgejoCodeHost(api, url, token, repo),
  async feedback() {
    const { forgejoFeedback } = await import("./feedback.ts");
    const writer = api.forFeedback();
    return forgejoFeedback(writer, () => identify(writer, botId));
  },
  async *diagnose(examination) {
    const { diagnose } = await import("./diagnose.ts");
    yield* diagnose(api, botId, examination);
  },
});

async function identify(api: Rest, botId: number): Promise<Identity> {
  if (botId) return { ids: [botId], login: `user ${botId}`, source: "token" };
  const advice = "check FORGEJO_TOKEN and FORGEJO_URL; a token without read:user needs FORGEJO_BOT_ID";
  const { id, login } = await api.account("/user", Account, "Forgejo", advice);
  return { ids: [id], login, source: "token" };
}
