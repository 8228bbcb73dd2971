import type { ForgeKind } from "../forge.ts";
import { hubReceiver } from "../hub-signature.ts";
import { readWanted } from "../polling/settings.ts";
import { Rest } from "../rest.ts";
import { needsOf, switchedOn } from "../switches.ts";
import { addresses } from "./addresses.ts";
import { connect } from "./connection.ts";
import { VERDICTS } from "./reviews.ts";
import { savedPayloads } from "./saved.ts";
import { webhookReader } from "./webhook.ts";

const SWITCHES = {
  lookups: ["FORGEJO_URL", "FORGEJO_TOKEN"],
  webhooks: ["FORGEJO_WEBHOOK_SECRET"],
  polls: "FORGEJO_POLL_REPOS",
};

/** Forgejo, and Gitea, which it is a fork of. */
export const forgejo: ForgeKind = {
  dialect: {
    name: "forgejo",
    jobPrefix: "fj-",
    actions: {
      issue: { opened: ["opened"], assigned: ["assigned"], closed: ["closed"] },
      pull_request: {
        label_updated: ["labeled"],
        opened: ["opened"],
        synchronized: ["pushed"],
        reopened: ["reopened"],
        ready_for_review: ["ready"],
        review_requested: ["reviewRequested"],
        review_submitted: ["review"],
        closed: ["closed"],
      },
    },
    phrasePlaces: ["comment", "body", "review"],
    teams: true,
    drafts: true,
    checks: true,
    pullLabels: "present",
    reviewStates: VERDICTS.map(({ state }) => state),
  },
  title: "Forgejo",
  addresses,
  savedPayloads,
  route: "/forgejo",
  tokenSettings: ["FORGEJO_TOKEN"],
  needs: needsOf(SWITCHES),
  setup: async () => (await import("./setup/mod.ts")).setup,

  configure(context) {
    const doors = switchedOn("forgejo", SWITCHES, context);
    if (!doors) return undefined;
    const { settings, rulebook, system } = context;
    const url = settings.url("FORGEJO_URL");
    const token = settings.token("FORGEJO_TOKEN") ?? "";
    const botId = settings.integer("FORGEJO_BOT_ID", 0);
    const secret = doors.webhook ? settings.secret("FORGEJO_WEBHOOK_SECRET") : undefined;
    const wanted = doors.poll
      ? readWanted(context, { forge: "forgejo", setting: SWITCHES.polls })
      : undefined;
    if (!url) return undefined;

    const host = new URL(url).hostname;
    const api = new Rest(system, `${url}/api/v1`, { authorization: `token ${token}` });
    return {
      name: "forgejo",
      host,
      webUrl: url,
      receiver: secret ? hubReceiver([secret], webhookReader(host, api.budget, rulebook)) : undefined,
      connections: [connect({ api, fetch: system.fetch, url, token, host, settings, botId, wanted })],
    };
  },
};
