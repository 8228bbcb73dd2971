// The page in a real browser.
import { dashboardFor } from "../../src/dashboard/app.ts";
import { recording } from "../../src/history/history.ts";
import { beat, holdOne, line, ONE_JOB } from "../reports/scenes.ts";
import { equal, match, ok } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { openBrowser } from "../support/browser.ts";

let browser;
Deno.test.beforeAll(async () => browser = await openBrowser());
Deno.test.afterAll(() => browser?.close());

/** Opens the page. Disposal fails the test if it threw, broke its policy or asked another origin. */
async function visit(rig, { token, ...options } = {}) {
  await beat(rig);
  const handler = dashboardFor(rig.store, { token, clock: rig.clock });
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  const origin = `http://127.0.0.1:${server.addr.port}`;
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Failed to load/.test(message.text()) || faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
  await page.clock.install();
  await page.goto(origin);
  await page.waitForSelector("#tiles .card");
  return {
    page,
    /** Hurries the page's timers until `selector` shows. */
    async shows(selector) {
      for (let tries = 0; !await page.locator(selector).count(); tries++) {
        ok(tries < 2000, `${selector} in:\n${tries < 2000 || await page.innerText("body")}`);
        await page.clock.runFor(250);
      }
    },
    async [Symbol.asyncDispose]() {
      await page.close();
      await server.shutdown();
      equal(faults, []);
    },
  };
}

test("the page starts empty, then shows a decision as it is made and leaves the reader's place", async () => {
  await using rig = await Rig.start();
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
  equal(await page.locator(".badge").allInnerTexts(), ["queued", "refused"]);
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
  equal(await page.evaluate("navigator.clipboard.readText()"), `postern release ${id}`);
});

test("the keyboard searches the whole history, filters it and asks why", async () => {
  await using rig = await Rig.start();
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
  await shows("#problems:has-text('the store cannot be read')");
  await rig.valkey.resume();
  await shows("#headline:not(:has-text('No answer'))");
});
