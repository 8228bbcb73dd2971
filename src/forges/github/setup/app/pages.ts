import { html, raw } from "hono/html";
import { listed } from "../../../../system/text.ts";
import { type Blueprint, grantsOf } from "./manifest.ts";

type Html = ReturnType<typeof html>;

const STYLE = `
  :root { color-scheme: light dark; --line: light-dark(#d8dee4, #30363d); --soft: light-dark(#59636e, #9198a1) }
  body { font: 16px/1.55 system-ui, sans-serif; max-width: 34rem; margin: 12vh auto; padding: 0 1.25rem;
    background: light-dark(#fff, #0d1117); color: light-dark(#1f2328, #f0f6fc) }
  header, dt, small { color: var(--soft) }
  h1 { font-size: 1.7rem; line-height: 1.2; margin: .3rem 0 1rem }
  dl { display: grid; grid-template-columns: auto 1fr; gap: .5rem 1.5rem; margin: 1.5rem 0; padding: 1rem 1.25rem;
    border: 1px solid var(--line); border-radius: 8px }
  dd { margin: 0; overflow-wrap: anywhere }
  button { font: inherit; font-weight: 600; padding: .6rem 1.2rem; border: 0; border-radius: 8px;
    background: #1f7a3a; color: #fff; cursor: pointer }
  a { color: light-dark(#0969da, #4493f8) }
  button:focus-visible { outline: 2px solid #4493f8; outline-offset: 2px }
`;

// deno-fmt-ignore
export const page = (title: string, content: Html | string): Html => html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title} · postern</title>
<style>${raw(STYLE)}</style>
<header>postern</header>
<main><h1>${title}</h1>${content}</main>
</html>`;

export function startPage(blueprint: Blueprint, action: string, manifest: object): Html {
  const { read, write } = grantsOf(blueprint);
  const writes = listed(Object.values(write));
  const purposes = listed([
    ...blueprint.withoutFeedback ? [] : ["to tell people what became of their requests"],
    ...blueprint.withoutAgent ? [] : ["to deliver your agent's work"],
  ]);
  // deno-fmt-ignore
  return page("Create your GitHub App", html`
    <p>GitHub will ask you to confirm the name, and then to choose the repositories to watch.</p>
    <dl>
      <dt>Name</dt><dd>${blueprint.name}</dd>
      <dt>Owner</dt><dd>${blueprint.org ?? "Your own account"}</dd>
      <dt>Installed by</dt><dd>${blueprint.public ? "Anyone; postern serves only the accounts that you add" : "Its owner alone"}</dd>
      <dt>Reads</dt><dd>${listed(Object.values(read))}</dd>
      <dt>Writes</dt><dd>${writes ? `${writes}, ${purposes}` : "Nothing"}</dd>
      <dt>Webhook</dt><dd>${blueprint.hookUrl ?? "None: postern will poll"}</dd>
    </dl>
    <form method="post" action="${action}">
      <input type="hidden" name="manifest" value="${JSON.stringify(manifest)}">
      <button autofocus>Continue on GitHub</button>
    </form>
    <p><small>Its private key is saved in the folder where you ran postern.</small></p>`);
}

// deno-fmt-ignore
export const expiredPage = (apps: string, start: string): Html => page("GitHub's code has expired", html`
  <p>It works once, within an hour, and the App's key cannot be had without it.</p>
  <p><a href="${apps}">Delete the unfinished App</a> to free its name, then <a href="${start}">start again</a>.</p>`);

// deno-fmt-ignore
export const oldTabPage = (): Html => page("This tab is from an earlier run", html`
  <p>If you have just confirmed an App on GitHub, it exists, but this run of postern cannot take its key.</p>
  <p>Within an hour, press Ctrl-C in your terminal, and run the same command again with
    <code>--resume 'THE ADDRESS OF THIS PAGE'</code>.</p>`);

// deno-fmt-ignore
export const secondAppPage = (): Html => page("postern has its App already", html`
  <p>If you have just confirmed another one, delete that in your settings on GitHub.</p>
  <p>Then go on from the address in your terminal.</p>`);
