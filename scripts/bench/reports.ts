// Times the reporting commands and the dashboard over a long history, from the bundle, as users call them.
import { join } from "node:path";
import { QUIET } from "../../src/cli/quiet.ts";
import { Settings } from "../../src/config/settings.ts";
import { readStorage } from "../../src/config/storage.ts";
import type { Decision } from "../../src/history/decision.ts";
import { recording } from "../../src/history/history.ts";
import { saveRepoNames } from "../../src/history/repo-names.ts";
import { openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";
import { DAY } from "../../src/system/clock.ts";
import { openBrowser } from "../../tests/support/browser.ts";
import { freePort } from "../../tests/support/ports.ts";
import { STORES } from "../../tests/support/site.ts";
import { Stage } from "../../tests/support/stage.ts";
import { build } from "../build.ts";
import { PERMISSION_FLAGS } from "../release/project.ts";
import { median, printTable, type Row } from "./figures.ts";

interface Timing {
  what: string;
  ms: number;
}

/** The default of `POSTERN_HISTORY_LIMIT`. */
const DELIVERIES = 100_000;
const RUNS = 9;
const BATCH = 2000;
const REPOS = 200;
const WAITING_JOBS = 1000;
/** Looks at every frame, which Playwright's own waits do not. */
const ONCE_DRAWN = `new Promise(function look(resolve) {
  if (document.querySelector(".bar") && document.querySelector("summary")) resolve(document.body.innerText);
  else requestAnimationFrame(() => look(resolve));
})`;

/** The `i`th of `total` deliveries over 30 days: a tenth become jobs, one in fifty is refused, the rest ignored. */
function delivery(i: number, total: number, now: number): Decision {
  const line = {
    at: Math.round(now - 30 * DAY * (1 - i / total)),
    door: "webhook",
    forge: "github",
    delivery: crypto.randomUUID(),
    event: "issue_comment.created",
    ms: i % 7,
    repo: `acme/repo-${i % REPOS}`,
    repoId: String(i % REPOS),
    type: "issue",
    number: 1 + Math.floor(i / REPOS / 5),
    actor: `user-${i % 997}`,
  } as const;
  if (i % 10 === 0) return { ...line, outcome: "queued", rule: 1, flow: "reply", jobs: [`gh-poll-c${i}`] };
  if (i % 50 === 1) return { ...line, outcome: "refused", reason: "author-not-allowed" };
  return { ...line, outcome: "ignored", reason: "no-trigger-phrase" };
}

async function fill(store: Store, total: number): Promise<void> {
  const now = Date.now();
  for (let done = 0; done < total; done += BATCH) {
    const length = Math.min(BATCH, total - done);
    await store.commit({ ...recording(Array.from({ length }, (_, i) => delivery(done + i, total, now))) });
  }
  // A running postern does this whenever it prunes.
  await saveRepoNames(store, 0);
  const data = { kind: "github", body: "x".repeat(2000) };
  await store.commit({
    enqueue: Array.from({ length: WAITING_JOBS }, (_, i) => ({ id: `gh-poll-c${10 * i}`, data })),
  });
}

/** Each call must give text that matches, so that a quick failure cannot pass for a quick answer. */
type Case = [what: string, call: () => Promise<string>, expected: RegExp];

async function time([what, call, expected]: Case): Promise<Timing> {
  const times = [];
  // The first call fills Deno's code cache.
  for (let run = 0; run <= RUNS; run++) {
    const start = performance.now();
    const text = await call();
    if (run) times.push(Math.round(performance.now() - start));
    if (!expected.test(text)) throw new Error(`${what} answered: ${text.slice(0, 500)}`);
  }
  return { what, ms: median(times) };
}

async function* measure(kind: string, bundle: string, total: number): AsyncGenerator<Timing> {
  await using stage = await Stage.start({ store: kind });
  stage.command = [Deno.execPath(), "run", ...PERMISSION_FLAGS, bundle];
  const storage = kind === "valkey" ? readStorage(new Settings(stage.env)) : {
    kind: "embedded",
    database: join(stage.dir, ".postern", "state.db"),
    queueFile: stage.queueFile,
  } as const;
  const store = await openStore(storage, QUIET);
  await fill(store, total);
  await store.close();

  const port = freePort();
  await stage.spawn(["dashboard", "--port", String(port)]).logged("dashboard_started");
  await using browser = await openBrowser();
  const page = await browser.newPage();
  const load = async (): Promise<string> => {
    await page.goto(`http://127.0.0.1:${port}/`, { waitUntil: "commit" });
    return await page.evaluate(ONCE_DRAWN);
  };
  yield await time(["the page, loaded and drawn in Chromium", load, /seen, the latest/]);
  await page.close();

  const command = (line: string, expected: RegExp): Case => [
    `postern ${line}`,
    async () => (await stage.run(line.split(" "))).output,
    expected,
  ];
  const request = (path: string, expected: RegExp): Case => [
    `GET ${path}`,
    async () => await (await fetch(`http://127.0.0.1:${port}${path}`)).text(),
    expected,
  ];
  for (
    const one of [
      command("--version", /postern/),
      command("why acme/repo-0#1", /started 5 jobs/),
      command("why gh-poll-c10", /is a job/),
      command("why acme/unknown#1", /seen nothing/),
      command("status", /seen, the latest/),
      command("log", /queued/),
      command("log --outcome refused", /author-not-allowed/),
      command("log --repo acme/repo-7", /repo-7#/),
      command("log --actor nobody", /Nothing in the history matches/),
      command("log --actor user-1 --repo acme/repo-1 --outcome refused", /user-1 /),
      command("log --door poll", /Nothing in the history matches/),
      command("log --search nowhere", /Nothing in the history matches/),
      command("log --search abcdef0123", /Nothing in the history matches/),
      request("/api/webhook/status", new RegExp(`"totalDeliveries":${total},`)),
      request("/api/decisions", /queued/),
      request("/api/decisions?q=acme/repo-0%231", /started 5 jobs/),
      request("/api/decisions?q=nowhere", /"lines":\[\]/),
      request("/metrics", /postern_deliveries_total/),
    ]
  ) yield await time(one);
}

/** Commands are timed from their start to their exit. `--version` shows how much of that is the start. */
export async function reports(): Promise<void> {
  const bundle = await build();
  const rows = new Map<string, Row>();
  for (const store of STORES) {
    for await (const { what, ms } of measure(store, bundle, DELIVERIES)) {
      rows.getOrInsert(what, { what })[`${store} ms`] = ms;
    }
  }
  printTable("Reports on a history of 100,000 deliveries", [...rows.values()]);
}
