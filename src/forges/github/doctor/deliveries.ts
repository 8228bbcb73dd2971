import * as v from "valibot";
import { isoSecond } from "../../../system/clock.ts";
import { plural } from "../../../system/text.ts";
import { fail, type Finding, ok, warn } from "../../doctor/finding.ts";
import { REPAIR } from "../../doctor/hooks.ts";
import { Time } from "../../payload.ts";
import type { Hook } from "../../setup.ts";
import type { GitHubApi, Options } from "../api.ts";

const SUBJECT = "webhook";

// Without their ids, which are too large for a number.
const Deliveries = v.array(
  v.object({ guid: v.string(), status: v.string(), status_code: v.number(), delivered_at: Time }),
);

/** How the last hundred deliveries of `owner`'s hook at `path` went. */
export async function checkDeliveries(
  api: GitHubApi,
  owner: string,
  hook: Hook,
  path: string,
  options?: Options,
): Promise<Finding> {
  // The address of a hook that somebody made by hand may hold a password or a key.
  const name = `${owner}'s hook to ${URL.parse(hook.url)?.host}`;
  const recent = await api.json(`${path}/deliveries?per_page=100`, Deliveries, options);
  // Newest first, so a redelivery stands for the attempts before it.
  const latest = [...Map.groupBy(recent, ({ guid }) => guid).values()].map(([attempt]) => attempt);
  if (!latest.length) return ok(SUBJECT, `${name}: no deliveries yet`);
  const count = plural(latest.length, "recent delivery", "recent deliveries");
  const failed = latest.filter(({ status }) => status !== "OK");
  if (!failed.length) return ok(SUBJECT, `${name}: ${count}, none failed`);

  const [last] = failed;
  const message = `${name}: ${failed.length} of ${count} failed, ` +
    `last at ${isoSecond(last.delivered_at)} (${last.status})`;
  if (last === latest[0]) return fail(SUBJECT, message, remedy(last.status_code));
  const fix = "GitHub does not send them again. postern run finds them by polling.";
  return warn(SUBJECT, `${message}; it has worked since`, fix);
}

function remedy(status: number): string {
  if (status === 401) return `The hook's secret is not WEBHOOK_SECRET. ${REPAIR}, then restart postern.`;
  if (status === 503) return "Check that postern is running and can write to its store.";
  if (status >= 300 && status < 500) {
    return "Make the address lead straight to postern's port, with no redirect or login, and restart postern.";
  }
  return "Start postern, and check that GitHub can reach it at that address.";
}
