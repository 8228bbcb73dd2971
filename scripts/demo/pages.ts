// The simulated GitHub has only an API. These pages are where the demo's links lead.
import { html } from "hono/html";
import type { Forge } from "../../tests/agent/forge.ts";
import type { Item, Pull } from "../../tests/support/github/mod.ts";

export const diffOf = (forge: Forge, pull: Pull): string =>
  forge.git.git(forge.repo.fullName, "diff", `${pull.base}...${pull.branch}`);

function itemPage(forge: Forge, item: Item): string {
  const post = (author: string, text: string): unknown =>
    html`
      <h2>${author}</h2>
      <pre>${text}</pre>
    `;
  return String(html`
    <!DOCTYPE html>
    <meta charset="utf-8">
    <title>${item.state.title}</title>
    <style>
    body { font-family: system-ui; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
    h2 { font-size: 1rem }
    pre { white-space: pre-wrap }
    </style>
    <p>${forge.repo.fullName}, on the demo's simulated GitHub</p>
    <h1>${item.state.title} #${item.number}</h1>
    ${post(item.author.login, item.state.body)}
    ${item.comments.map(({ author, history }) => post(author.login, history.latest.body))}
    ${item.isPull ? post("Changes", diffOf(forge, item as Pull)) : ""}
  `);
}

export function servePages(forge: Forge): void {
  forge.server.intercept = ({ url }: { url: URL }): Response | undefined => {
    const [, number] = url.pathname.match(/^\/acme\/web\/(?:issues|pull)\/(\d+)$/) ?? [];
    const item = forge.repo.items[Number(number) - 1];
    return item && new Response(itemPage(forge, item), { headers: { "content-type": "text/html" } });
  };
}
