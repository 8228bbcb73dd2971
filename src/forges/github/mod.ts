import { hubAddresses } from "../addresses.ts";
import type { ForgeContext, ForgeKind } from "../forge.ts";
import { hubReceiver } from "../hub-signature.ts";
import { readPolledRepos } from "../polling/settings.ts";
import type { Polling } from "../polling/source.ts";
import { GitHubApi } from "./api.ts";
import { GitHubConnection } from "./connection.ts";
import { savedPayloads } from "./saved.ts";
import { NEEDS_CREDENTIAL, readCredential, readEndpoints, readWebhookSecrets } from "./settings.ts";
import { webhookReader } from "./webhook.ts";

export const github: ForgeKind = {
  dialect: {
    name: "github",
    jobPrefix: "gh-",
    actions: {
      issue: { closed: ["closed"] },
      pull_request: {
        labeled: ["labeled"],
        opened: ["opened"],
        synchronize: ["pushed"],
        reopened: ["reopened"],
        review_submitted: ["review"],
        closed: ["closed"],
      },
    },
    phrasePlaces: ["comment"],
    pullLabels: "present",
    reviewStates: ["approved", "changes_requested", "commented"],
  },
  title: "GitHub",
  addresses: hubAddresses,
  savedPayloads,
  needs: NEEDS_CREDENTIAL,

  configure(context) {
    const { settings, rulebook, system, doors } = context;
    // A token that is only in the environment for other programs does not switch GitHub on beside other forges.
    const onlyOthers = rulebook.policy.rules.length > 0 && !rulebook.topics("github").size;
    if (onlyOthers && !settings.text("GITHUB_AUTH_SOURCE")) return undefined;
    const credential = readCredential(settings);
    if (!credential) return undefined;

    const api = new GitHubApi(readEndpoints(settings), credential, system);
    const secrets = doors.webhook ? readWebhookSecrets(settings) : [];
    if (!secrets.length && doors.webhook && !doors.poll) {
      settings.fault("WEBHOOK_SECRET: expected the webhook's secret; without one, use postern poll");
    }
    const installationId = credential.source === "app" ? credential.installationId : undefined;
    const reader = webhookReader(api.url.hostname, () => rulebook.topics("github"), installationId);
    const receiver = secrets.length ? hubReceiver(secrets, reader) : undefined;
    const polling = doors.poll ? readPolling(context, api) : undefined;
    return { name: "github", receiver, connections: [new GitHubConnection(api, rulebook, polling)] };
  },
};

function readPolling(context: ForgeContext, api: GitHubApi): Polling {
  const repos = readPolledRepos(context, "POLL_REPOS");
  if (!repos && api.credential.source !== "app") {
    context.settings.fault(
      "nothing to poll: set POLL_REPOS=owner/name[,owner/name...] or pass --repo, or use GITHUB_AUTH_SOURCE=app " +
        "so the poller can list the App installation's repositories",
    );
  }
  return { repos, open: async () => (await import("./poll/source.ts")).githubSource(api) };
}
