// Everything on the page that comes from the status report, but for the chart.
import { duration, grouped, hence } from "../../reports/units.js";
import { age, byId, h, itemLink, noteItem, show } from "./dom.js";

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
  const { health, headline, problems, repos, held, inbox } = status;
  showHealth(health, headline, problems);
  show(byId("running"), ...running(status).flatMap((part) => [" · ", h("span", ...part)]).slice(1));
  show(byId("tiles"), ...tiles(status));

  const noRepos = h("li.empty", "Repositories appear once they are polled or send a webhook.");
  show(
    byId("repos"),
    ...repos.length ? repos.slice(0, MOST_REPOS).map((repo) => repoItem(repo, status.titles)) : [noRepos],
  );
  show(byId("repo-count"), repos.length > 0 && partOf(Math.min(repos.length, MOST_REPOS), repos.length));

  byId("held-card").hidden = !held.length;
  show(byId("held-count"), partOf(held.length, inbox.held));
  show(byId("held"), ...held.map(heldItem));
}

/** @type {(shown: number, total: number) => string} */
const partOf = (shown, total) => shown < total ? `the first ${shown} of ${grouped(total)}` : grouped(total);

/** @type {(status: Status) => Child[][]} */
const running = ({ instances, receives, titles, polling, lastDeliveryAt, totalDeliveries }) =>
  [
    instances.length > 1 && [`${instances.length} instances`],
    receives.length > 0 && [`Webhooks from ${receives.map((forge) => titles[forge]).join(", ")}`],
    polling && ["Polled ", age(polling.at)],
    lastDeliveryAt
      ? [`${grouped(totalDeliveries)} seen, the latest `, age(lastDeliveryAt)]
      : ["No events yet"],
  ].filter(Boolean);

/** @type {(status: Status) => HTMLElement[]} */
function tiles({ at, day, latency, queue, quota, inbox, problems }) {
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
  const consumers = queue.workers === undefined
    ? queue.oldestAt ? h("span", "oldest ", age(queue.oldestAt)) : "waiting in the file"
    : `${queue.workers} ${queue.workers === 1 ? "worker" : "workers"} connected`;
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
    tile("Queue depth", grouped(queue.waiting), consumers, "queue-unattended"),
    tile(
      "Held",
      grouped(inbox.held),
      inbox.waiting
        ? `${grouped(inbox.waiting)} more undecided`
        : inbox.held
        ? "until you decide"
        : "nothing to decide",
      "events-held",
      "events-waiting",
    ),
    tile(
      "Only polling caught",
      day.onlyPolled,
      day.onlyPolled === null ? "GitHub webhooks are off" : "jobs with no webhook",
      "webhooks-missed",
    ),
    tile(
      "API quota left",
      quota && grouped(quota.remaining),
      quota
        ? `of ${grouped(quota.limit)}; resets ${hence(Date.parse(quota.resetAt), Date.parse(at))}`
        : "not reported",
      "rate-limited",
      "quota-short",
    ),
  ];
}

/** @type {(repo: Status["repos"][number], titles: Status["titles"]) => HTMLElement} */
function repoItem({ name, forge, renamedTo, failing, polledAt, lastEventAt, since }, titles) {
  const state = failing
    ? ["failing"]
    : polledAt
    ? ["polled ", age(polledAt)]
    : since
    ? ["not read yet"]
    : [`${titles[forge]} webhook `, age(lastEventAt)];
  return h(
    failing ? "li.error" : "li.queued",
    itemLink(renamedTo ?? name),
    h("span.quiet", ...state),
    (failing || renamedTo) && h("p.quiet", failing?.[0].reason ?? `was ${name}`),
  );
}

/** @type {(event: Status["held"][number]) => HTMLElement} */
function heldItem({ item, title, deed, at, means, advice, release }) {
  const command = h("code", release);
  const copy = Object.assign(h("button", "Copy"), { ariaLabel: `Copy the command that releases ${item}` });
  copy.onclick = async () => {
    // Plain HTTP beyond loopback has no clipboard, and then the selection serves.
    getSelection().selectAllChildren(command);
    await navigator.clipboard?.writeText(release);
  };
  return h(
    "li",
    h(
      "div",
      h("p.subject", itemLink(item), " ", h("bdi", title)),
      h("p", means, h("span.quiet", ` ${advice}`)),
      h("p.quiet", h("bdi", deed), " · held ", age(at)),
    ),
    h("div.command", command, copy),
  );
}
