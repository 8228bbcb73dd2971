import type { Dialect } from "../../gate/rule.ts";
import { logReader } from "../checks-log.ts";
import { INIT_REPLACES, tokenRejection } from "../credential.ts";
import type { Connection, ForgeKind } from "../forge.ts";
import { readWanted } from "../polling/settings.ts";
import { Rest } from "../rest.ts";
import { needsOf, switchedOn } from "../switches.ts";
import { addresses } from "./addresses.ts";
import { type Clues, confirmDelivered } from "./confirm/delivered.ts";
import { confirmPolled } from "./confirm/polled.ts";
import { hasWrite, isInGroup } from "./members.ts";
import { User } from "./rows.ts";
import { savedPayloads } from "./saved.ts";
import { gitlabReceiver, readVerifier } from "./verify.ts";
import { webhookReader } from "./webhook.ts";

const SWITCHES = {
  lookups: ["GITLAB_TOKEN"],
  webhooks: ["GITLAB_WEBHOOK_MODE", "GITLAB_WEBHOOK_SECRET"],
  polls: "GITLAB_POLL_REPOS",
};

const TOKEN = {
  title: "GitLab",
  token: "GITLAB_TOKEN",
  address: "GITLAB_URL",
  ifDead: INIT_REPLACES,
  ifRefused: "the token needs the scope read_api",
};

const dialect: Dialect = {
  name: "gitlab",
  jobPrefix: "gl-",
  actions: {
    issue: { open: ["opened"], assigned: ["assigned"], close: ["closed"] },
    pull_request: {
      open: ["opened"],
      update: ["pushed", "updated"],
      synchronize: ["pushed"],
      reopen: ["reopened"],
      ready_for_review: ["ready"],
      review_requested: ["reviewRequested"],
      approved: ["review"],
      close: ["closed"],
    },
  },
  phrasePlaces: ["comment", "body", "review"],
  teams: true,
  drafts: true,
  checks: true,
  pullLabels: "added",
  firingReviewStates: ["approved"],
};

export const gitlab: ForgeKind = {
  dialect,
  title: "GitLab",
  addresses,
  savedPayloads,
  setup: async () => (await import("./setup/mod.ts")).setup,
  route: "/gitlab",
  tokenSettings: ["GITLAB_TOKEN"],
  needs: needsOf(SWITCHES),

  configure(context) {
    const doors = switchedOn("gitlab", SWITCHES, context);
    if (!doors) return undefined;
    const { settings, rulebook, system } = context;
    const url = settings.url("GITLAB_URL") ?? "https://gitlab.com";
    const host = new URL(url).hostname;
    const token = settings.token("GITLAB_TOKEN") ?? "";
    const api = new Rest(system, `${url}/api/v4`, { "private-token": token });
    const verifier = doors.webhook ? readVerifier(settings, system.clock, api.budget) : undefined;
    const wanted = doors.poll
      ? readWanted(context, { forge: "gitlab", setting: SWITCHES.polls, nested: true })
      : undefined;
    const connection: Connection = {
      forge: "gitlab",
      budget: api.budget,
      polling: wanted && {
        ...wanted,
        open: async () => (await import("./poll/source.ts")).gitlabSource(api, host),
      },
      async identify() {
        const { id, login } = await api.account(
          "/user",
          User,
          (error) => tokenRejection(error, TOKEN, settings),
        );
        return { ids: [id], login, source: "token" };
      },
      hasWrite: ({ repo }, actor) => hasWrite(api, repo, actor),
      isInTeam: (_event, actor, team) => isInGroup(api, team, actor),
      confirm: (event, received, policy) =>
        event.door === "poll" || (event.clues as Clues | undefined)?.isOutdated
          ? confirmPolled(api, event)
          : confirmDelivered(api, event, received, policy),
      checkUp: verifier && (async () => (await import("./check-up.ts")).disabledHooks(api)),
      async feedback() {
        const { gitlabFeedback } = await import("./feedback.ts");
        const writer = api.forFeedback();
        return gitlabFeedback(writer, (await writer.json("/user", User)).id);
      },
      codeHost: async (repo) => (await import("./code-host/mod.ts")).gitlabCodeHost(api, url, token, repo),
      async checks(pull) {
        const askForLog = logReader(system.fetch, `${url}/api/v4`, { "private-token": token }, api.budget);
        return (await import("./checks.ts")).readChecks(api, askForLog, pull);
      },
      readItem: async (address) => (await import("./current-item.ts")).readItem(api, host, address),
      account: async () => (await import("./setup/account.ts")).accountOf(api, settings),
      async *diagnose(examination) {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, examination, verifier?.mode);
      },
    };
    return {
      name: "gitlab",
      host,
      webUrl: url,
      receiver: verifier && gitlabReceiver(verifier, webhookReader(host, rulebook, api.budget)),
      connections: [connection],
    };
  },
};
