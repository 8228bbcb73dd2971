import type { Connection, ForgeKind } from "../forge.ts";
import { isSwitchedOn, needsOf } from "../switches.ts";
import { addresses } from "./addresses.ts";
import { AzureApi } from "./api.ts";
import { confirm } from "./confirm.ts";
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
    // Of all the updates to a pull request, only a push can be traced to whoever made it.
    actions: { issue: {}, pull_request: { created: ["opened"], updated: ["pushed"] } },
    phrasePlaces: ["comment"],
    pullLabels: "refused",
    projectIssues: true,
  },
  title: "Azure DevOps",
  addresses,
  savedPayloads,
  route: "/azure",
  needs: needsOf(SWITCHES),

  configure(context) {
    if (!isSwitchedOn("azure", SWITCHES, context)) return undefined;
    const { settings, rulebook, system, doors } = context;
    const url = settings.url("AZURE_ORG_URL");
    const token = settings.token("AZURE_TOKEN")!;
    const verifier = doors.webhook ? readVerifier(settings) : undefined;
    if (!url) return undefined;
    const api = new AzureApi(system, url, token);
    const connection: Connection = {
      forge: "azure",
      budget: api.org.budget,
      identify: () => api.identify(),
      hasWrite: (event, actor) => api.hasWrite(event, actor),
      confirm: (event) => confirm(api, event),
      async *diagnose() {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, rulebook);
      },
    };
    return {
      name: "azure",
      receiver: verifier && azureReceiver(verifier, webhookReader(new URL(url).hostname, rulebook)),
      connections: [connection],
    };
  },
};
