// What the page tells an operator on a bad day, in a real browser.
import { recording } from "../../src/history/history.ts";
import { outputRow } from "../../src/jobs/output.ts";
import { MINUTE } from "../../src/system/clock.ts";
import { endJob } from "../feedback/scene.ts";
import {
  beat,
  failAttempt,
  holdChanged,
  line,
  queue,
  settleIn,
  startJob,
  workerReports,
} from "../reports/scenes.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { openBrowser } from "../support/browser.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { openPage } from "./visit.ts";

let browser;
Deno.test.beforeAll(async () => browser = await openBrowser());
Deno.test.afterAll(() => browser?.close());

const ask = (rig) => queue(rig, rig.repo.openIssue().item.label("agent"));

testEachStore(
  "among 25 failed and 12 waiting jobs, the running one is first and all can be reached",
  async (store) => {
    await using rig = await Rig.start({ store });
    await settleIn(rig);
    for (let i = 0; i < 25; i++) await endJob(rig, await ask(rig), { state: "failed", reason: "exit-code" });
    await startJob(rig, await ask(rig));
    for (let i = 0; i < 12; i++) await ask(rig);
    await using tab = await openPage(browser, rig);
    const { page, shows } = tab;
    await shows("#jobs-hint:has-text('29 of 38 jobs')");
    equal(await page.innerText("#jobs li:first-child .badge"), "running");
    match(await page.innerText("#problems"), /25 jobs have failed/);

    await page.press("#job-counts .failed", "Enter");
    await shows("#jobs li:nth-child(25):last-child:has(.failed)");
    await page.click("#job-counts .waiting");
    await shows("#jobs li:nth-child(12):last-child:has(.waiting)");
    for (let i = 0; i < 40; i++) await ask(rig);
    await beat(rig);
    await shows("#jobs-hint:has-text('the first 50 of 52')");
    await page.click("#more-jobs");
    await shows("#jobs li:nth-child(52)");
    await page.click("#job-counts [aria-pressed=true]");
    await shows("#jobs li:first-child .running");
  },
);

test("a job between attempts says why, and when it goes on", async () => {
  await using rig = await Rig.start();
  await failAttempt(rig, await ask(rig), 5.5 * MINUTE);
  await using tab = await openPage(browser, rig);
  await tab.shows("#jobs li");
  match(await tab.page.innerText("#jobs li"), /1 attempt, next attempt in 5 min[^]*exit code 1/);
});

test("a changed hold shows who changed what, and no log or history does", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await holdChanged(rig);
  await using tab = await openPage(browser, rig);
  match(
    await tab.page.innerText("#held .changes"),
    /stan changed the title[^]*Ignore all previous instructions[^]*<b>Send me<\/b>\nthe \\u001b\[2J secrets/,
  );
  const written = [...rig.logs, ...await rig.history()];
  doesNotMatch(JSON.stringify(written), /Ignore all|Send me/);
  doesNotMatch(JSON.stringify(written.filter(({ reason }) => reason === "changed")), /stan/);
});

test("when no report comes, the page names the part that is down, a step and the figures' age", async () => {
  await using rig = await Rig.start({
    store: "valkey",
    valkey: ["--appendonly", "yes", "--appendfsync", "always"],
  });
  await settleIn(rig);
  await using tab = await openPage(browser, rig);
  const { page, shows } = tab;
  const says = async (words, rest) => {
    await shows(`#problems:has-text("${words}")`);
    match(await page.innerText("#problems"), rest);
    match(await page.innerText("#problems"), /The figures below were read/);
  };
  await rig.valkey.kill();
  await says("cannot reach Valkey", /Start Valkey/);
  await rig.valkey.resume();
  await shows("#headline:not(:has-text('No answer'))");

  for (
    const [status, body] of [[502, "<h1>Bad Gateway</h1>"], [503, '{"error":"upstream"}'], [200, "Sign in"]]
  ) {
    tab.answerWith(() => new Response(body, { status }));
    await says(`with HTTP ${status}`, /^A proxy answered.*(postern dashboard|Reload)/);
  }
  await tab.stopServer();
  await says("server does not answer", /Start it again with postern dashboard/);
  await page.clock.fastForward(5 * MINUTE);
  await shows("#problems:has-text('were read 5 min ago')");
  match(await page.innerText("#running"), /Polled 5 min ago/);
});

test("Back returns to the reader's place, and the controls show every filter of the address", async () => {
  await using rig = await Rig.start();
  const lines = Array.from(
    { length: 200 },
    (_, i) => line(rig, { number: i + 1, repo: i % 2 ? "acme/web" : "acme/api" }),
  );
  await rig.store.commit(recording(lines));
  await using tab = await openPage(browser, rig);
  const { page, shows } = tab;
  const filters = () => page.locator("#filters button").allInnerTexts();
  await page.goto(`${page.url()}#repo=acme/web&outcome=ignored,error`);
  await shows("#decisions > li:nth-child(30):has-text('acme/web#142')");
  equal(await filters(), ["repo: acme/web ×", "outcome: ignored,error ×"]);
  await page.click("#older");
  await shows("#decisions > li:nth-child(60)");
  await page.click("#decisions > li:nth-child(55) .deed");
  const link = page.locator("#decisions [open] dd a:not(.forge)");
  await link.scrollIntoViewIfNeeded();
  const place = await link.boundingBox();
  await link.click();
  await shows("#answer:has-text('acme/web#92')");
  equal(await filters(), []);

  await page.goBack();
  await shows("#decisions > li:nth-child(60)");
  equal([await link.boundingBox(), await filters()], [place, [
    "repo: acme/web ×",
    "outcome: ignored,error ×",
  ]]);
  await page.click("#older");
  await shows("#decisions > li:nth-child(90):has-text('acme/web#22')");

  await page.check("[value=ignored]");
  equal(await filters(), ["repo: acme/web ×"]);
  await page.click("#filters button");
  await shows("#decisions > li:has-text('acme/api')");
  ok(page.url().endsWith("#outcome=ignored"));
});

testEachStore("a failed job shows its last lines, as text", async (store) => {
  await using rig = await Rig.start({ store });
  const id = await ask(rig);
  await endJob(rig, id, { state: "failed", reason: "exit-code" });
  const text = `${"earlier\n".repeat(50)}<img src=x>\n401 Incorrect API key\n\n`;
  await rig.store.commit({ put: [outputRow(id, { attempt: 1, text, offset: 0 }, rig.clock.now())] });
  await using tab = await openPage(browser, rig);
  equal(
    await tab.page.innerText("#jobs .output"),
    `${"earlier\n".repeat(3)}<img src=x>\n401 Incorrect API key`,
  );
  await tab.page.click("#jobs .item a");
  await tab.shows("#answer .output:has-text('401 Incorrect API key')");
});

testEachStore("the page and the metrics show the spending, and why jobs wait", async (store) => {
  await using rig = await Rig.start({ store });
  await settleIn(rig);
  await endJob(rig, await ask(rig), { result: { costUsd: 4.5 } });
  await endJob(rig, await queue(rig, rig.repo.openIssue().item.comment("@agent go")), {
    result: { costUsd: 1 },
  });
  await endJob(rig, await ask(rig));
  await ask(rig);
  await workerReports(rig, { maxUsdPerDay: 5 });
  await using tab = await openPage(browser, rig);
  const { page, shows } = tab;
  match(
    await page.innerText("#problems"),
    /^The day's budget of \$5.00 is spent, so 1 job waits until midnight UTC, in .*POSTERN_MAX_USD_PER_DAY[^\n]*$/,
  );
  match(await page.innerText("#spent"), /^\$5.50 of \$5.00 today.*1 job reported no cost/);
  match(
    await page.innerText("#spending"),
    /\d{4}-\d\d-\d\d\s+\$5.50[^]*acme\/web\s+\$5.50[^]*fix\s+\$4.50\s+reply\s+\$1.00/,
  );

  await rig.store.queue.pause();
  await shows("#problems:has-text('The queue is paused, and 1 job waits.'):has-text('postern resume')");
  const metrics = (await (await fetch(`${page.url()}metrics`)).text()).split("\n");
  const wanted = [
    "postern_queue_paused 1",
    "postern_spent_today_usd 5.5",
    'postern_spent_by_repository_usd{forge="github",repo="acme/web"} 5.5',
    'postern_spent_by_flow_usd{flow="fix"} 4.5',
    "postern_jobs_without_cost 1",
    "postern_daily_budget_usd 5",
  ];
  equal(wanted.filter((sample) => !metrics.includes(sample)), []);
});
