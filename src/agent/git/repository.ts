// Writes a repository's few files directly, which is quicker than the five runs of git that it would take.
// The layout is that of gitrepository-layout(5).
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "./git.ts";

export interface Layout {
  isBare: boolean;
  /** Another repository's objects, which this one reads and never writes. */
  borrowsFrom?: string;
  /** The content of HEAD: a commit, or `ref: ` and a name. */
  head?: string;
  refs?: Iterable<[name: string, sha: string]>;
  config?: Config;
}

const quote = (value: string): string => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

function configText(config: Config): string {
  let text = "";
  let lastHeading = "";
  for (const [key, value] of Object.entries(config)) {
    const [, section, subsection, name] = key.match(/^(\w+)\.(?:(.+)\.)?(\w+)$/)!;
    const heading = subsection ? `[${section} ${quote(subsection)}]\n` : `[${section}]\n`;
    text += `${heading === lastHeading ? "" : heading}\t${name} = ${quote(value)}\n`;
    lastHeading = heading;
  }
  return text;
}

/** Does nothing if the repository is there. Several processes may do this at once, and any may be killed. */
export function writeRepository(folder: string, layout: Layout): void {
  if (existsSync(join(folder, "HEAD"))) return;
  const { isBare, borrowsFrom, head = "ref: refs/heads/main", refs, config } = layout;
  for (const name of ["objects/info", "objects/pack", "refs/heads", "lfs/objects", "info", "hooks"]) {
    Deno.mkdirSync(join(folder, name), { recursive: true });
  }
  const write = (name: string, text: string): void => {
    const draft = join(folder, `draft-${crypto.randomUUID()}`);
    Deno.writeTextFileSync(draft, text);
    Deno.renameSync(draft, join(folder, name));
  };
  write("config", configText({ "core.repositoryformatversion": "0", "core.bare": `${isBare}`, ...config }));
  if (borrowsFrom) write("objects/info/alternates", `${borrowsFrom}\n`);
  if (refs) write("packed-refs", [...refs].map(([name, sha]) => `${sha} ${name}\n`).join(""));
  write("HEAD", `${head}\n`);
}
