import { dashboardFor } from "../../src/dashboard/app.ts";
import { beat } from "../reports/scenes.ts";
import { equal, ok } from "../support/assert.ts";

/** Opens the page. Disposal fails the test if it threw, broke its policy or asked another origin. */
export async function openPage(browser, rig, { token, stopped, ...options } = {}) {
  if (!stopped) await beat(rig);
  let handler = dashboardFor(rig.store, { token, clock: rig.clock });
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => handler(request));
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
    /** Puts something else at the dashboard's address. */
    answerWith: (other) => handler = other,
    stopServer: () => server.shutdown(),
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
