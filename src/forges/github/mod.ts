import type { ForgeKind } from "../forge.ts";
import { hubReceiver } from "../hub-signature.ts";
import { GitHubApi } from "./api.ts";
import { GitHubForge } from "./github.ts";
import { NEEDS_CREDENTIAL, readCredential, readEndpoints, readWebhookSecrets } from "./settings.ts";
import { webhookReader } from "./webhook.ts";

export const github: ForgeKind = {
  dialect: {
    name: "github",
    jobPrefix: "gh-",
    pullActions: {
      labeled: ["labeled"],
      opened: ["opened"],
      synchronize: ["pushed"],
      reopened: ["reopened"],
      review_submitted: ["review"],
      closed: ["closed"],
    },
    issueClose: "closed",
    pullLabels: "present",
    reviewStates: ["approved", "changes_requested", "commented"],
  },
  needs: NEEDS_CREDENTIAL,

  connect({ settings, rulebook, system, webhooks }) {
    // A token that is only in the environment for other programs does not switch GitHub on beside other forges.
    const onlyOthers = rulebook.policy.rules.length > 0 && !rulebook.topics("github").size;
    if (onlyOthers && !settings.text("GITHUB_AUTH_SOURCE")) return undefined;
    const credential = readCredential(settings);
    if (!credential) return undefined;

    const api = new GitHubApi(readEndpoints(settings), credential, system);
    const secrets = webhooks ? readWebhookSecrets(settings) : [];
    const installationId = credential.source === "app" ? credential.installationId : undefined;
    const reader = webhookReader(api.url.hostname, () => rulebook.topics("github"), installationId);
    const receiver = secrets.length ? hubReceiver(secrets, reader) : undefined;
    return new GitHubForge(api, receiver, () => rulebook.policy.rules);
  },
};
