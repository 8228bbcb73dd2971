import { hubAddresses } from "../addresses.ts";
import type { Connection, ForgeKind } from "../forge.ts";
import { hubReceiver } from "../hub-signature.ts";
import { Rest } from "../rest.ts";
import { isSwitchedOn, needsOf } from "../switches.ts";
import { confirmLabels, hasWrite, identify } from "./lookups.ts";
import { savedPayloads } from "./saved.ts";
import { webhookReader } from "./webhook.ts";

const SWITCHES = { lookups: ["FORGEJO_URL", "FORGEJO_TOKEN"], webhooks: ["FORGEJO_WEBHOOK_SECRET"] };

/** Forgejo, and Gitea, which it is a fork of. */
export const forgejo: ForgeKind = {
  dialect: {
    name: "forgejo",
    jobPrefix: "fj-",
    actions: {
      issue: { closed: ["closed"] },
      pull_request: {
        label_updated: ["labeled"],
        opened: ["opened"],
        synchronized: ["pushed"],
        reopened: ["reopened"],
        closed: ["closed"],
      },
    },
    phrasePlaces: ["comment"],
    pullLabels: "present",
  },
  title: "Forgejo",
  addresses: hubAddresses,
  savedPayloads,
  route: "/forgejo",
  tokenSettings: ["FORGEJO_TOKEN"],
  needs: needsOf(SWITCHES),

  configure(context) {
    if (!isSwitchedOn("forgejo", SWITCHES, context)) return undefined;
    const { settings, rulebook, system, doors } = context;
    const url = settings.url("FORGEJO_URL");
    const authorization = `token ${settings.token("FORGEJO_TOKEN")}`;
    const botId = settings.integer("FORGEJO_BOT_ID", 0);
    if (!url) return undefined;
    const api = new Rest(system, `${url}/api/v1`, { authorization });
    const reader = webhookReader(new URL(url).hostname, system.clock);
    const connection: Connection = {
      forge: "forgejo",
      budget: api.budget,
      identify: () => identify(api, botId),
      hasWrite: (event, actor) => hasWrite(api, event, actor),
      confirm: (event) => confirmLabels(api, event),
      async *diagnose() {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, rulebook, botId);
      },
    };
    return {
      name: "forgejo",
      receiver: doors.webhook ? hubReceiver([settings.secret("FORGEJO_WEBHOOK_SECRET")!], reader) : undefined,
      connections: [connection],
    };
  },
};
