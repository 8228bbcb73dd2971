// The pages on loopback.
import { Hono } from "hono/tiny";
import { messageOf, UsageError } from "../../../../system/errors.ts";
import { isSecret } from "../../../../system/secret.ts";
import { appsUrl, type Blueprint, isSpentCode, manifestOf } from "./manifest.ts";
import { expiredPage, oldTabPage, page, secondAppPage, startPage } from "./pages.ts";

export interface Steps {
  /** Turns GitHub's code into a saved App, and resolves to the address at which it is installed. */
  created(code: string): Promise<string>;
  /** Resolves to whether GitHub confirms an installation. What the browser says of it is never used. */
  installed(): Promise<boolean>;
}

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
  "cache-control": "no-store",
};

const ELSEWHERE = page("This is not the address", "Open the one that postern printed in your terminal.");

/** Where an installation ends. GitHub may not pass `state` on to it, and it shows and changes nothing secret. */
export function lastPage(installed: Steps["installed"]): Hono {
  return guardedSite(installed).get("/created", (context) => context.html(secondAppPage(), 409));
}

function guardedSite(installed: Steps["installed"]): Hono {
  const site = new Hono();
  site.use(async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    // Any other name is a web site that has pointed its own at this machine.
    const isLocal = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(context.req.header("host") ?? "");
    return isLocal ? await next() : context.html(ELSEWHERE, 403);
  });
  site.get("/installed", async (context) => {
    const [title, text] = await installed()
      ? ["The App is ready", "You can close this tab and go back to your terminal."]
      : [
        "Waiting for the installation",
        "An owner may have to approve it. postern goes on waiting in your terminal.",
      ];
    return context.html(page(title, text));
  });
  site.notFound((context) => context.html(ELSEWHERE, 404));
  site.onError((error, context) => {
    const step = error instanceof UsageError ? "" : " Reload this page to try again.";
    return context.html(page("That did not work", `${messageOf(error)}.${step}`), 502);
  });
  return site;
}

/** Only a browser that was given `state` can make an App. */
export function setupSite(blueprint: Blueprint, github: string, state: string, steps: Steps): Hono {
  const site = guardedSite(steps.installed);
  const apps = appsUrl(github, blueprint.org);
  let creation: { code: string; installUrl: Promise<string> } | undefined;

  site.use(async (context, next) => {
    if (isSecret(context.req.query("state") ?? "", state)) return await next();
    if (context.req.path !== "/created") return context.html(ELSEWHERE, 403);
    return context.html(creation ? secondAppPage() : oldTabPage(), 403);
  });
  site.get("/", async (context) => {
    if (creation) return context.redirect(await creation.installUrl);
    const manifest = manifestOf(blueprint, github, new URL(context.req.url).origin);
    return context.html(startPage(blueprint, `${apps}/new?state=${state}`, manifest));
  });
  site.get("/created", async (context) => {
    const code = context.req.query("code") ?? "";
    if (creation && creation.code !== code) return context.html(secondAppPage(), 409);
    try {
      // A code works once, and a browser may load the page twice.
      creation ??= { code, installUrl: steps.created(code) };
      return context.redirect(await creation.installUrl);
    } catch (error) {
      creation = undefined;
      if (isSpentCode(error)) return context.html(expiredPage(apps, `/?state=${state}`), 410);
      throw error;
    }
  });
  return site;
}
