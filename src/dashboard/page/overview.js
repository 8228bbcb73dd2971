// @ts-check
// The verdict, the tiles and the repositories.
import { duration, fromNow, grouped } from "../../reports/units.js";
import { age, byId, h, itemLink, keyed, noteItem, partOf, show } from "./dom.js";

/** @typedef {import("../../reports/status.ts").Status} Status */
/** @typedef {import("./dom.js").Child} Child */

const MOST_REPOS = 200;

/** @type {(health: string, headline: string, problems: { text: string, advice?: string }[]) => void} */
export function showHealth(health, headline, problems) {
  document.body.dataset.health = health;
  document.title = health === "ok" ? "postern" : `${headline} · postern`;
  show(byId("headline"), headline);
  show(byId("problems"), ...problems.map(noteItem));
}

/** @type {(status: Status) => void} */
export function showOverview(status) {
  const { health, headline, problems, repos } = status;
  showHealth(health, headline, problems);
  show(byId("running"), ...running(status).flatMap((part) => [" · ", h("span", ...part)]).slice(1));
  show(byId("tiles"), ...tiles(status));

  const noRepos = h("li.empty", "Repositories appear once they are polled or send a webhook.");
  const isMixed = new Set(repos.map(({ forge }) => forge)).size > 1;
  show(
    byId("repos"),
    ...repos.length
      ? repos.slice(0, MOST_REPOS).map((repo) => repoItem(repo, status.titles, isMixed))
      : [noRepos],
  );
  show(byId("repo-count"), repos.length > 0 && partOf(Math.min(repos.length, MOST_REPOS), repos.length));
}

/** @type {(status: Status) => Child[][]} */
function running({ instances, receives, titles, polling, inbox, lastDeliveryAt, totalDeliveries }) {
  /** @type {Child[][]} */
  const parts = [];
  if (instances.length > 1) parts.push([`${instances.length} instances`]);
  if (receives.length) parts.push([`Webhooks from ${receives.map((forge) => titles[forge]).join(", ")}`]);
  if (polling) parts.push(["Polled ", age(polling.at)]);
  if (polling?.delay) parts.push([`Requests wait up to ${duration(polling.delay.dormant)}`]);
  if (inbox.watching) {
    parts.push([`Watching the checks of ${inbox.watching} commit${inbox.watching > 1 ? "s" : ""}`]);
  }
  if (lastDeliveryAt) parts.push([`${grouped(totalDeliveries)} seen, the latest `, age(lastDeliveryAt)]);
  else parts.push(["No events yet"]);
  return parts;
}

/** @type {(status: Status) => HTMLElement[]} */
function tiles({ at, health, day, latency, queue, quota, inbox, problems }) {
  /** @type {(label: string, value: Child, note: Child, ...troubles: string[]) => HTMLElement} */
  const tile = (label, value, note, ...troubles) => {
    const troubled = problems.some(({ code }) => troubles.includes(code));
    return h(
      `div.card${troubled ? ".troubled" : ""}`,
      h("dt", label),
      h("dd.value", value ?? "–"),
      h("dd.quiet", note),
    );
  };
  const inFile = queue.oldestAt ? h("span", "oldest ", age(queue.oldestAt)) : "waiting in the file";
  const undecided = inbox.waiting > 0 && `${grouped(inbox.waiting)} more undecided`;
  const consumers = queue.workers === undefined
    ? inFile
    : `${queue.workers} ${queue.workers === 1 ? "worker" : "workers"} connected`;
  const stopped = queue.paused ? "paused" : queue.spentBudget && "the day's budget is spent";
  const noWebhooks = health === "stopped" ? "postern is not running" : "webhooks are off";
  return [
    tile(
      "Jobs in 24 h",
      grouped(day.outcomes.queued),
      `from ${grouped(day.seen.webhook + day.seen.poll)} seen`,
    ),
    tile(
      "Time to queue",
      latency && duration(latency.medianMs),
      latency ? `median; 95% in ${duration(latency.p95Ms)}` : "no jobs in 24 h",
    ),
    tile(
      "Queue depth",
      grouped(queue.waiting),
      stopped || consumers,
      "queue-unattended",
      "queue-paused",
      "budget-spent",
      "worker-lost",
    ),
    tile(
      "Held",
      grouped(inbox.held),
      undecided || (inbox.held ? "until you decide" : "nothing to decide"),
      "events-held",
      "events-waiting",
    ),
    tile(
      "Only polling caught",
      day.onlyPolled,
      day.onlyPolled === null ? noWebhooks : "jobs with no webhook",
      "webhooks-missed",
    ),
    tile(
      "API quota left",
      quota && grouped(quota.remaining),
      quota ? `resets ${fromNow(quota.resetAt, at)}` : "not reported",
      "rate-limited",
      "quota-short",
    ),
  ];
}

/** @type {(repo: Status["repos"][number], titles: Status["titles"], isMixed: boolean) => HTMLElement} */
function repoItem(repo, titles, isMixed) {
  const { name, forge, state, renamedTo, failing } = repo;
  return keyed(
    `${forge} ${name}`,
    h(
      `li.${state}`,
      itemLink({ item: renamedTo ?? name }),
      h("span.quiet", isMixed && !!repo.since && `${titles[forge]} `, ...lastHeard(repo, titles)),
      (failing || renamedTo) && h("p.quiet", failing?.[0].reason ?? `was ${name}`),
    ),
  );
}

/** @type {(repo: Status["repos"][number], titles: Status["titles"]) => Child[]} */
function lastHeard({ forge, failing, polledAt, lastEventAt, since }, titles) {
  if (failing) return ["failing"];
  if (polledAt) return ["polled ", age(polledAt)];
  return since || !lastEventAt ? ["not read yet"] : [`${titles[forge]} event `, age(lastEventAt)];
}
