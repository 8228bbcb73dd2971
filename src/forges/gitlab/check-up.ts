import * as v from "valibot";
import { type Finding, warn } from "../doctor/finding.ts";
import { leadsTo } from "../doctor/hooks.ts";
import { PACED, type Rest } from "../rest.ts";
import { Project } from "./rows.ts";

/** Only a Maintainer sees a project's webhooks, and only one that has events can fail. */
const BUSIEST =
  "/projects?min_access_level=40&archived=false&simple=true&order_by=last_activity_at&per_page=20";

const Hooks = v.array(v.object({ url: v.string(), alert_status: v.nullish(v.string(), "executable") }));

/** postern's webhooks that GitLab has disabled for failing. It keeps nothing of what they miss. */
export async function disabledHooks(api: Rest): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { id, path_with_namespace: name } of await api.json(BUSIEST, v.array(Project), PACED)) {
    const answer = await api.get(`/projects/${id}/hooks?per_page=100`, PACED);
    const hooks = answer.status === 403 ? [] : answer.json(Hooks);
    if (!hooks.some((hook) => leadsTo("/gitlab", hook.url) && hook.alert_status !== "executable")) continue;
    const fix =
      "Press Test in the webhook's settings. What was asked meanwhile is found only if it is polled.";
    findings.push(warn(name, "GitLab has disabled its webhook after failed deliveries", fix));
  }
  return findings;
}
