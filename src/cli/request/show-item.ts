// What the operator approves.
import type { Item } from "../../gate/event.ts";
import { hasInvisible, withoutInvisible } from "../../gate/hidden/characters.ts";
import { visibleMarkdown } from "../../gate/hidden/markdown.ts";
import { fullName } from "../../gate/event.ts";
import { paint } from "../../system/stdio.ts";
import { listed, plural, printable } from "../../system/text.ts";
import { table } from "../print.ts";
import type { Choice } from "./choose-rule.ts";

const wordsOf = (line: string): string => line.replace(/[^\p{L}\p{N}]/gu, "");
const hidesCharacters = (text: string): boolean => withoutInvisible(text) !== text;

/** Writes out the characters that a terminal would not show either, if the text hides any. */
function spelledOut(text: string): string {
  if (!hidesCharacters(text)) return text;
  return [...text].map((char) => hasInvisible(char) ? `\\u{${char.codePointAt(0)?.toString(16)}}` : char)
    .join("");
}

/** The lines of `body`, each with whether the forge's page leaves out any of its words. */
function linesOf(body: string, forge: string): { text: string; hides: boolean }[] {
  const shown = Map.groupBy(visibleMarkdown(body, forge).split("\n"), wordsOf);
  return body.replace(/^\uFEFF/, "").trimEnd().split(/\r\n?|\n/).map((text) => {
    const words = wordsOf(text);
    const isShown = !words || shown.get(words)?.pop() !== undefined;
    return { text, hides: !isShown || hidesCharacters(text) };
  });
}

function branches({ head, base, ownBranch, draft }: Item): Record<string, string | undefined> {
  if (!head) return {};
  const { full_name: name = head.repo } = Object(head.repo);
  const fork = ownBranch === null ? `, in ${typeof name === "string" ? `the fork ${name}` : "a fork"}` : "";
  return { Branch: `${head.ref}${fork}, into ${base?.ref}${draft ? " (a draft)" : ""}`, Commit: head.sha };
}

/** The description comes first, so that however long it is, the facts stand next to the question. */
export function itemLines(
  name: string,
  { subject, rule, label, others }: Choice & { others: string[] },
): string[] {
  const { item, repo, forge } = subject;
  const lines = item.body?.trim() ? linesOf(item.body, forge) : [];
  const hiding = lines.filter(({ hides }) => hides).length;
  const { flow, command, replicas } = rule.run;
  const facts = {
    Item: name,
    Title: spelledOut(item.title),
    Author: item.author === null ? "a deleted account" : item.author?.login,
    Labels: item.labels?.join(", "),
    ...branches(item),
    Repository: repo.repository && fullName(repo),
    [flow ? "Flow" : "Command"]: `${flow ?? command}, from triggers[${rule.index}]${
      label ? `, for the label ${label}` : ""
    }`,
    Replicas: replicas?.toString(),
  };
  const warnings = [
    hiding > 0 &&
    `Hidden text: ${plural(hiding, "line")} marked with ! cannot be read in full on the forge's page.`,
    hidesCharacters(item.title) && "Hidden text: the title has invisible characters.",
    others.length > 0 && `Its labels also match ${listed(others)}. To choose, add --flow.`,
  ];
  return [
    // Every line is behind a bar, so that none can pass for postern's own.
    ...lines.map(({ text, hides }) =>
      `${hides ? paint("yellow", "!│") : paint("dim", " │")} ${
        spelledOut(text).split("\t").map(printable).join("\t")
      }`
    ),
    ...lines.length ? [""] : [],
    ...table(Object.entries(facts).flatMap(([title, value]) => value ? [[title, value]] : [])),
    ...warnings.flatMap((warning) => warning ? paint("yellow", printable(warning)) : []),
    "",
  ];
}
