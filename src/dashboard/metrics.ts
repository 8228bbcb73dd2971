import { Counter, Gauge, Registry } from "prom-client";
import { BOTH_DOORS, sum } from "../reports/activity.ts";
import { readStatus } from "../reports/status.ts";
import { OUTCOMES } from "../history/decision.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";

type Sample = [labels: Record<string, string>, value: number | null | undefined];

/** Read from the store, so they cover every instance that shares it and survive restarts. */
export async function metrics(store: Store, now: number): Promise<Response> {
  const [status, counters] = await Promise.all([readStatus(store, now), store.history.counters()]);
  const { queue, inbox, quota, polling, repos, rejected, problems } = status;
  const registry = new Registry();
  /** A metric with no value is left out, rather than reported as zero. */
  const add = (name: string, help: string, given: Sample[] | Sample[1]): void => {
    const samples = (Array.isArray(given) ? given : [[{}, given] as Sample])
      .filter(([, value]) => typeof value === "number");
    if (!samples.length) return;
    const options = {
      name: `postern_${name}`,
      help,
      labelNames: Object.keys(samples[0][0]),
      registers: [registry],
    };
    const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    for (const [labels, value] of samples) metric.inc(labels, value!);
  };
  const byDoor = (what: string, unit: number = 1): Sample[] =>
    BOTH_DOORS.map((door) => [{ door }, sum(counters, ["all"], [door], what) / unit]);
  const seconds = (ms?: number | null): Sample[1] => ms && ms / SECOND;

  add("deliveries_total", "Webhook deliveries and polled events.", byDoor("seen"));
  add("delivery_seconds_total", "Time from arrival to the first decision.", byDoor("ms", SECOND));
  add(
    "decisions_total",
    "Decisions by outcome.",
    OUTCOMES.flatMap((outcome) =>
      byDoor(outcome).map(([door, count]): Sample => [{ ...door, outcome }, count])
    ),
  );
  add("queued_seconds_total", "Time from arrival to the queue.", byDoor("queued-ms", SECOND));
  add("late_total", "Events whose job the other door had already started.", byDoor("late"));
  add("only_polled_jobs", "Jobs in 24 hours that no webhook brought.", status.day.onlyPolled);
  add(
    "rejected_requests",
    "Unverified requests that the running instances turned away.",
    Object.entries(rejected).map(([status, count]) => [{ status }, count]),
  );
  add("instances", "Running instances.", status.instances.length);
  add("healthy", "1 when nothing needs attention.", +!problems.length);
  add("problem", "1 for each thing that needs attention.", problems.map(({ code }) => [{ code }, 1]));
  add("waiting_events", "Events stored and not yet decided.", inbox.waiting);
  add("held_events", "Events held for an operator.", inbox.held);
  add("queue_jobs", "Jobs waiting in the queue.", queue.waiting);
  add("queue_workers", "Connected BullMQ workers.", queue.workers);
  add("polled_repositories", "Repositories polled.", repos.filter((repo) => repo.since).length);
  add(
    "failing_repositories",
    "Repositories that cannot be polled.",
    repos.filter((repo) => repo.failing).length,
  );
  add("last_poll_timestamp_seconds", "When the last poll cycle began.", seconds(polling?.at));
  add("last_delivery_timestamp_seconds", "When the last event arrived.", seconds(status.lastDeliveryAt));
  add("api_quota_remaining", "GitHub REST requests left this hour.", quota?.remaining);
  add("api_quota_limit", "GitHub REST requests allowed in an hour.", quota?.limit);
  return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
}
