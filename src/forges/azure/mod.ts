import type { ForgeKind } from "../forge.ts";
import { isSwitchedOn, needsOf } from "../switches.ts";
import { AzureApi } from "./api.ts";
import { confirm } from "./confirm.ts";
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
    pullActions: { created: ["opened"], updated: ["pushed"] },
    pullLabels: "refused",
    projectIssues: true,
  },
  route: "/azure",
  needs: needsOf(SWITCHES),

  connect(context) {
    if (!isSwitchedOn("azure", SWITCHES, context)) return undefined;
    const { settings, rulebook, system, webhooks } = context;
    const url = settings.url("AZURE_ORG_URL");
    const token = settings.token("AZURE_TOKEN")!;
    const verifier = webhooks ? readVerifier(settings) : undefined;
    if (!url) return undefined;
    const api = new AzureApi(system.fetch, url, token);
    return {
      name: "azure",
      receiver: verifier && azureReceiver(verifier, webhookReader(new URL(url).hostname, rulebook)),
      identify: () => api.identify(),
      hasWrite: (event, actor) => api.hasWrite(event, actor),
      confirm: (event) => confirm(api, event),
      async *diagnose() {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, rulebook);
      },
    };
  },
};
