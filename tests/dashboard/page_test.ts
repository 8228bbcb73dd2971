// The page in a real browser.
import { recording } from "../../src/history/history.ts";
import { changeJob } from "../../src/jobs/change.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { Azure } from "../forges/support/azure.ts";
import { Forgejo } from "../forges/support/forgejo.ts";
import { GitLab } from "../forges/support/gitlab.ts";
import { endJob } from "../feedback/scene.ts";
import { holdOne, line, ONE_JOB, settleIn } from "../reports/scenes.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { openBrowser } from "../support/browser.ts";
import { openPage } from "./visit.ts";

let browser;
Deno.test.beforeAll(async () => browser = await openBrowser());
Deno.test.afterAll(() => browser?.close());

const OTHER_FORGES = {
  ...new GitLab().env,
  ...new Forgejo().env,
  ...new Azure().env,
  GITLAB_URL: "http://127.0.0.1:1/gitlab",
  FORGEJO_URL: "http://127.0.0.1:1/forgejo",
  AZURE_ORG_URL: "http://127.0.0.1:1/org/",
};

const visit = (rig, options) => openPage(browser, rig, options);

test("the page starts empty, then shows a decision as it is made and leaves the reader's place", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await using tab = await visit(rig);
  const { page, shows } = tab;
  await shows("#ending:has-text('Nothing has arrived yet')");
  equal(await page.innerText("#headline"), "All is well");

  const { item } = rig.repo.openIssue();
  await rig.deliver(item.comment("@agent go", { by: rig.github.stranger }));
  await shows("summary:has-text('no write access')");
  await page.focus("summary");
  await page.keyboard.press("Enter");
  await rig.deliver(item.label("agent"));
  await shows(".badge.queued");
  await shows(".bar[title*='1 queued, 1 refused']");
  equal(await page.locator("#decisions .badge").allInnerTexts(), ["queued", "refused"]);
  match(await page.innerText("details[open]:focus-within"), /author-not-allowed/);
  await page.uncheck("#legend .refused");
  equal(await page.locator(".bar .refused").count(), 0);
});

test("hostile titles and labels stay text, and fit a phone", async () => {
  const hostile = `<img src=x onerror=alert(1)></script>"'\u202e`;
  await using rig = await Rig.start({ env: ONE_JOB });
  const { item, id } = await holdOne(rig, { title: hostile + "W".repeat(200) });
  await rig.deliver(item.label(hostile));
  await rig.store.commit({ ...recording([line(rig, { repo: `<b>${"x".repeat(150)}/y`, actor: "<i>a" })]) });
  const options = {
    viewport: { width: 360, height: 740 },
    permissions: ["clipboard-read", "clipboard-write"],
  };
  await using tab = await visit(rig, options);
  const { page, shows } = tab;
  await shows("summary");
  for (const summary of await page.locator("summary").all()) await summary.click();

  const shown = hostile.replace("\u202e", "\\u202e");
  ok((await page.innerText("#held")).includes(shown));
  ok((await page.innerText("#decisions")).includes(`added the label “${shown}”`));
  equal(await page.locator("main img, main script, #decisions b, #decisions i, #repos b").count(), 0);
  equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
  await page.click("#held button");
  await shows("#notice:has-text('Copied')");
  equal(await page.evaluate("navigator.clipboard.readText()"), `postern release ${id}`);
});

test("the keyboard searches the whole history, filters it and asks why", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await rig.store.commit({
    ...recording([
      line(rig, { number: 7, actor: "needle", outcome: "queued", jobs: ["gh-1"] }),
      ...Array.from({ length: 9000 }, () => line(rig)),
    ]),
  });
  await using tab = await visit(rig);
  const { page, shows } = tab;
  await shows("#decisions > li:nth-child(30)");
  await page.press("#older", "Enter");
  await shows("#decisions > li:nth-child(60)");

  const type = async (text) => {
    await page.locator("#search").blur();
    await page.keyboard.type(`/${text}`);
  };
  await type("Needle");
  await shows("#decisions > li:only-child:has-text('gh-1')");
  await type("https://github.com/acme/web/issues/7");
  await shows("#answer:has-text('acme/web#7 started 1 job')");
  await type("acme/other#1");
  await shows("#answer:has-text('acme/other is not watched')");

  await page.fill("#search", "");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("ArrowRight");
  await shows("#decisions > li:only-child .queued");
  await page.reload();
  await shows("#decisions > li:only-child .queued");
  ok(await page.isChecked("[value=queued]"));
});

test("the page takes a password, follows dark mode, and says when the store is away", async () => {
  await using rig = await Rig.start({ store: "valkey" });
  const token = "a-token-of-enough-length";
  await using tab = await visit(rig, { token, httpCredentials: { username: "me", password: token } });
  const { page, shows } = tab;
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  match(await background(), /^rgb\(2\d\d,/);
  await page.emulateMedia({ colorScheme: "dark" });
  match(await background(), /^rgb\(\d\d,/);

  await rig.valkey.kill();
  await shows("#problems:has-text('The store cannot be read')");
  await rig.valkey.resume();
  await shows("#headline:not(:has-text('No answer'))");
});

testEachStore(
  "a repository is chosen exactly, Back undoes a filter, and a URL gets why's answer",
  async (store) => {
    await using rig = await Rig.start({ store });
    await rig.store.commit(recording([
      line(rig, { repo: "acme/old", repoId: "1", number: 3, outcome: "queued", jobs: ["gh-1"] }),
      line(rig, { repo: "acme/web-admin", repoId: "2" }),
      line(rig, {
        repoId: "1",
        number: 4,
        actor: "stan",
        labels: ["agent"],
        outcome: "refused",
        reason: "author-not-allowed",
      }),
    ]));
    await using tab = await visit(rig);
    const { page, shows } = tab;
    const items = () => page.locator("summary .item > :first-child").allTextContents();
    await page.click("#repos a[title='acme/web']");
    await shows("#answer:has-text('acme/web started 1 job')");
    equal(await items(), ["acme/web#4", "acme/old#3"]);

    await page.check("[value=queued]");
    await shows("#decisions > li:only-child .queued");
    await page.goBack();
    await shows("#decisions .refused");
    equal([await page.inputValue("#search"), await page.isChecked("[value='']")], ["acme/web", true]);
    await page.goBack();
    await shows("summary:has-text('acme/web-admin')");

    await page.check("[value=queued]");
    await page.fill("#search", "https://github.com/acme/web/issues/4");
    await shows("#answer:has-text('stan has no write access to acme/web')");
    await page.fill("#search", "https://github.com/acme/web");
    await shows("#decisions > li:only-child:has-text('acme/old#3')");
    await page.fill("#search", "https://github.com/");
    await shows("#ending:has-text('Cannot search')");
    equal(await page.innerText("#answer"), "");
  },
);

test("a row that is being read stays, with the focus, however much arrives", async () => {
  await using rig = await Rig.start();
  const arrive = (length, more) => rig.store.commit(recording(Array.from({ length }, () => line(rig, more))));
  await arrive(800);
  await using tab = await visit(rig);
  const { page, shows } = tab;
  for (let rows = 30; rows < 750; rows += 30) {
    await page.waitForSelector(`#decisions > li:nth-child(${rows})`);
    await page.waitForSelector("#older:not([aria-disabled])");
    await page.evaluate("document.getElementById('older').click()");
  }
  const read = "#decisions > [data-seq='51']";
  await page.press(`${read} summary`, "Enter");
  await arrive(100, { actor: "some" });
  await shows("summary:has-text('some')");
  await arrive(700, { actor: "flood" });
  await shows("#newer:visible");
  equal(await page.locator(`${read} [open] > summary:focus`).count(), 1);
  await page.click("#newer");
  await shows("#decisions > li:first-child:has-text('flood')");

  await page.focus("#repos a");
  await arrive(1, { repo: "acme/api" });
  await shows("#repos li:first-child:has-text('acme/api')");
  equal(await page.textContent("#repos a:focus"), "acme/web");
});

test("a held event has its link, both times, the limit's value and both commands", async () => {
  await using rig = await Rig.start();
  await rig.deliver(rig.github.ago(50 * 3600_000, () => rig.repo.openIssue().item.label("agent")));
  await using tab = await visit(rig);
  const { page, shows } = tab;
  match(await page.getAttribute("#held a.forge", "href"), /^https?:.*\/acme\/web\/issues\/1$/);
  match(
    await page.innerText("#held-card"),
    /older than 24 hours[^]*“agent” 2 d ago · held[^]*--discard[^]*--all/,
  );
  await shows("summary:has-text('done 2 d ago')");
});

testEachStore("each forge's rows link to it, and keep their numbers at 1,280 px", async (store) => {
  await using rig = await Rig.start({ store, env: OTHER_FORGES });
  const long = "a-long-group/and-its-subgroup/a-project-with-a-long-name";
  await rig.store.commit(recording([
    line(rig, { forge: "azure", repo: "Acme Shop", number: 5 }),
    line(rig, { forge: "azure", repo: "Acme Shop/site", type: "pull_request", number: 6 }),
    line(rig, { forge: "forgejo", repo: "team/tool", type: "pull_request", number: 7 }),
    line(rig, { forge: "gitlab", repo: long, type: "pull_request", number: 123456 }),
  ]));
  await using tab = await visit(rig, { viewport: { width: 1280, height: 800 } });
  const { page, shows } = tab;
  await shows("summary");
  equal(await page.locator("summary a.forge").evaluateAll((links) => links.map(({ href }) => href)), [
    `http://127.0.0.1:1/gitlab/${long}/-/merge_requests/123456`,
    "http://127.0.0.1:1/forgejo/team/tool/pulls/7",
    "http://127.0.0.1:1/org/Acme%20Shop/_git/site/pullrequest/6",
    "http://127.0.0.1:1/org/Acme%20Shop/_workitems/edit/5",
  ]);
  const [cell, number] = await Promise.all(
    ["summary .item", "summary .number"].map((selector) => page.locator(selector).first().boundingBox()),
  );
  ok(number.width > 40 && number.x + number.width <= cell.x + cell.width);
  equal(
    await page.evaluate("getComputedStyle(document.querySelector('summary'), '::before').rotate"),
    "45deg",
  );
});

test("a stopped postern shows no green dot, and does not say that webhooks are off", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await using tab = await visit(rig);
  const { page, shows } = tab;
  await shows("#repos .ok");
  await rig.service.finish();
  await shows("#headline:has-text('Not running')");
  equal(await page.getAttribute("#repos li", "class"), "unknown");
  doesNotMatch(await page.innerText("body"), /webhooks are off/i);
});

testEachStore("the page follows a job through its states", async (store) => {
  await using rig = await Rig.start({ store });
  await settleIn(rig);
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const [{ id }] = await rig.jobs();
  const jobStore = { store: rig.store, journal: rig.intake.journal, clock: rig.clock };
  const become = async (to) =>
    changeJob(jobStore, await readJobRow(rig.store, id), { to, outcomes: [to.state] });
  await using tab = await visit(rig);
  const { page, shows } = tab;
  await shows(`#jobs li:has(.waiting):has-text('fix · ${id}')`);
  match(await page.getAttribute("#jobs a.forge", "href"), /\/acme\/web\/issues\/1$/);

  await become({ state: "running", attempts: 1, startedAt: rig.clock.now() });
  await shows("#jobs li:has(.running):has-text('attempt 1, started')");
  rig.clock.advance(5000);
  await become({ state: "failed", endedAt: rig.clock.now(), reason: "exit-code", detail: "exit code 3" });
  await shows(`#jobs li:has(.failed):has-text('ran 5 s') code:text('postern retry ${id}')`);
  match(await page.innerText("#health"), /Needs attention[^]*exit code 3/);
  await shows("#decisions .failed");
  equal(await page.locator("#decisions .badge").allInnerTexts(), ["failed", "running", "queued"]);
});

test("a result is shown as text, stays open, and is whole when its item is chosen", async () => {
  await using rig = await Rig.start();
  await settleIn(rig);
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const answer = `<img src=x> **bold**\n${"word ".repeat(300)}end`;
  const url = "https://example.com/pull/9";
  await endJob(rig, (await rig.jobs())[0].id, {
    result: { answer, url, costUsd: 1.5, delivered: "commits" },
  });
  await using tab = await visit(rig);
  const { page, shows } = tab;
  await shows("#jobs .job-result:has-text('added commits, cost $1.50')");
  equal(await page.getAttribute("#jobs .job-result a", "href"), url);
  await page.click("#jobs summary");
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  await shows("#jobs .badge.waiting");
  equal(await page.textContent("#jobs details[open] pre"), answer.slice(0, 1000));
  await page.fill("#search", "acme/web#1");
  await shows("#answer pre");
  equal(await page.textContent("#answer pre"), answer);
});
