import type { Connection, ForgeKind } from "../forge.ts";
import { needsOf, switchedOn } from "../switches.ts";
import { addresses } from "./addresses.ts";
import { AzureApi } from "./api.ts";
import { confirmRevision } from "./confirm/revisions.ts";
import { confirmUpdate } from "./confirm/updates.ts";
import { listSubscriptions, stoppedHooks } from "./hooks.ts";
import { savedPayloads } from "./saved.ts";
import { azureReceiver, readVerifier } from "./verify.ts";
import { webhookReader } from "./webhook.ts";

const SWITCHES = {
  lookups: ["AZURE_ORG_URL", "AZURE_TOKEN"],
  webhooks: ["AZURE_WEBHOOK_MODE", "AZURE_WEBHOOK_SECRET"],
};

export const azure: ForgeKind = {
  dialect: {
    name: "azure",
    jobPrefix: "az-",
    // Of all the updates to a pull request, only a few can be traced to whoever made them.
    actions: {
      issue: { created: ["opened"], assigned: ["assigned"] },
      pull_request: {
        created: ["opened"],
        updated: ["pushed"],
        ready_for_review: ["ready"],
        review_requested: ["reviewRequested"],
      },
    },
    // It has no reviews: a remark on a line of the diff is a comment.
    phrasePlaces: ["comment", "body"],
    teams: true,
    drafts: true,
    pullLabels: "refused",
    projectIssues: true,
  },
  title: "Azure DevOps",
  addresses,
  savedPayloads,
  lacksCodeHost: true,
  route: "/azure",
  needs: needsOf(SWITCHES),

  configure(context) {
    const doors = switchedOn("azure", SWITCHES, context);
    if (!doors) return undefined;
    const { settings, rulebook, system } = context;
    const url = settings.url("AZURE_ORG_URL");
    const token = settings.token("AZURE_TOKEN") ?? "";
    const verifier = doors.webhook ? readVerifier(settings) : undefined;
    if (!url) return undefined;
    const host = new URL(url).hostname;
    const api = new AzureApi(system, url, token, settings);
    const connection: Connection = {
      forge: "azure",
      budget: api.org.budget,
      identify: () => api.identify(),
      hasWrite: (event, actor) => api.hasWrite(event, actor),
      isInTeam: (_event, actor, team) => api.isInTeam(actor, team),
      confirm: (event, _received, policy) =>
        event.item.type === "issue" ? confirmRevision(api, event) : confirmUpdate(api, event, policy),
      async feedback() {
        const { azureFeedback } = await import("./feedback.ts");
        const { ids: [self] } = await api.identify();
        return azureFeedback(api.org.forFeedback(), String(self));
      },
      readItem: async (address) => (await import("./current-item.ts")).readItem(api, host, address),
      checkUp: async () => stoppedHooks(await listSubscriptions(api)),
      async *diagnose(examination) {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, rulebook, examination);
      },
    };
    return {
      name: "azure",
      host,
      webUrl: url,
      receiver: verifier && azureReceiver(verifier, webhookReader(host, rulebook)),
      connections: [connection],
    };
  },
};
