import { Hono } from "hono/tiny";
import { isSecret } from "../../../../system/secret.ts";
import { messageOf } from "../../../../system/errors.ts";
import { type Blueprint, manifestOf, registrationUrl } from "./manifest.ts";
import { page, startPage } from "./pages.ts";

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

/** The pages on loopback. Only a browser that was given `state` gets anything from them. */
export function setupSite(blueprint: Blueprint, github: string, state: string, steps: Steps): Hono {
  const site = new Hono();
  let creation: Promise<string> | undefined;

  site.use(async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    // Any other name is a web site that has pointed its own at this machine.
    const isLocal = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(context.req.header("host") ?? "");
    if (isLocal && isSecret(context.req.query("state") ?? "", state)) return await next();
    return context.html(
      page("This is not the address", "Open the one that postern printed in your terminal."),
      403,
    );
  });

  site.get("/", async (context) => {
    if (creation) return context.redirect(await creation);
    const manifest = manifestOf(blueprint, github, new URL(context.req.url).origin);
    return context.html(startPage(blueprint, registrationUrl(blueprint, github, state), manifest));
  });

  // A code works once, and a browser may load the page twice.
  site.get(
    "/created",
    async (context) =>
      context.redirect(
        await (creation ??= steps.created(context.req.query("code") ?? "").catch((error) => {
          creation = undefined;
          throw error;
        })),
      ),
  );

  site.get(
    "/installed",
    async (context) =>
      context.html(
        await steps.installed()
          ? page("The App is ready", "You can close this tab and go back to your terminal.")
          : page(
            "Waiting for the installation",
            "An owner may have to approve it. postern goes on waiting in your terminal.",
          ),
      ),
  );

  site.onError((error, context) =>
    context.html(page("That did not work", `${messageOf(error)}. Reload this page to try again.`), 502)
  );
  return site;
}
