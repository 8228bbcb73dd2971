import { hubAddresses } from "../addresses.ts";
import type { ForgeContext, ForgeKind } from "../forge.ts";
import { hubReceiver } from "../hub-signature.ts";
import { readWanted } from "../polling/settings.ts";
import type { Polling, Wanted } from "../polling/source.ts";
import { GitHubApi } from "./api.ts";
import { GitHubConnection } from "./connection.ts";
import { Installations } from "./installations.ts";
import { savedPayloads } from "./saved.ts";
import { NEEDS_CREDENTIAL, readCredentials, readEndpoints, readWebhookSecrets } from "./settings.ts";
import { siteOf } from "./setup/site.ts";
import { webhookReader } from "./webhook.ts";

export const github: ForgeKind = {
  dialect: {
    name: "github",
    jobPrefix: "gh-",
    actions: {
      issue: { opened: ["opened"], assigned: ["assigned"], closed: ["closed"] },
      pull_request: {
        labeled: ["labeled"],
        opened: ["opened"],
        synchronize: ["pushed"],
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
    reviewStates: ["approved", "changes_requested", "commented"],
  },
  title: "GitHub",
  addresses: hubAddresses,
  savedPayloads,
  setup: async () => (await import("./setup/mod.ts")).setup,
  tokenSettings: ["GITHUB_PAT", "GITHUB_PAT_VAR", "GITHUB_APP_ID", "GH_TOKEN", "GITHUB_TOKEN"],
  needs: NEEDS_CREDENTIAL,

  configure(context) {
    const { settings, rulebook, system, doors } = context;
    // A token that is only in the environment for other programs does not switch GitHub on beside other forges.
    const onlyOthers = rulebook.policy.rules.length > 0 && !rulebook.topics("github").size;
    if (onlyOthers && !settings.text("GITHUB_AUTH_SOURCE")) return undefined;
    const credentials = readCredentials(settings);
    if (!credentials.length) return undefined;

    const endpoints = readEndpoints(settings);
    const installed = credentials.flatMap((credential) =>
      credential.source === "app" ? [String(credential.installationId)] : []
    );
    const apis = credentials.map((credential, i) =>
      new GitHubApi(endpoints, credential, system, installed.length > 1 ? installed[i] : undefined)
    );
    const secrets = doors.webhook ? readWebhookSecrets(settings) : [];
    if (!secrets.length && doors.webhook && !doors.poll) {
      settings.fault("WEBHOOK_SECRET: expected the webhook's secret; without one, use postern poll");
    }
    const { url } = apis[0];
    const reader = webhookReader(url.hostname, rulebook, installed);
    const wanted = doors.poll ? readPolled(context, installed.length) : undefined;
    const shared = {
      rulebook,
      settings,
      installations: new Installations(apis),
      clock: system.clock,
      fetch: system.fetch,
    };
    return {
      name: "github",
      host: url.hostname,
      webUrl: siteOf(url),
      receiver: secrets.length ? hubReceiver(secrets, reader) : undefined,
      connections: apis.map((api) => new GitHubConnection(api, shared, wanted && polling(api, wanted))),
    };
  },
};

function readPolled(context: ForgeContext, installations: number): Wanted | undefined {
  const wanted = readWanted(context, { forge: "github", setting: "POLL_REPOS" });
  if (wanted) return installations > 1 ? { ...wanted, shared: true } : wanted;
  // `--repo` then names the repositories of other forges.
  if (context.rulebook.policy.repos) return undefined;
  if (installations) return {};
  context.settings.fault(
    "nothing to poll",
    "set POLL_REPOS=owner/name[,owner/name...] or pass --repo, or use GITHUB_AUTH_SOURCE=app " +
      "so the poller can list the App installation's repositories",
  );
}

const polling = (api: GitHubApi, wanted: Wanted): Polling => ({
  ...wanted,
  open: async () => (await import("./poll/source.ts")).githubSource(api),
});
