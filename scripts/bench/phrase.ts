// Searches, from a fixed seed, for the text that costs the phrase reader most.
import { hear } from "../../src/gate/phrase.ts";
import { Dice } from "../../tests/simulation/dice.ts";
import { printTable } from "./figures.ts";

const GITHUB_LONGEST = 65_536;
const GITLAB_LONGEST = 1_000_000;
const SHAPES_A_ROUND = 1000;
const PHRASES = ["/agent", "/agent deploy", "@review-bot", "hey bot"];

const PIECES = [
  ..."\n\n\n \t\r>#-*_~`\\[]()<>!&\"'=:/@.|a1é请\u00a0\u0301",
  ...["\n\n", "    ", "- ", "> ", "1. ", "```", ">>>\n", "](", "![", "[a]: ", "<!--", "-->", "<a ", ' b="'],
  ...["<div>", "<q>", "</q>", "<pre>", "&nbsp;", "://", "From: ", "Sent: ", "On 2026 ", "wrote:", "a@b.c"],
  ...["/agent", "/agent ", "/agnet ", "hey "],
];

/** Two repeated units, so that what the first opens can weigh on the second. */
type Shape = [start: string, first: string, second: string, end: string];

/** Shapes on which markdown-it or commonmark is quadratic. */
const KNOWN: Shape[] = [
  ["", ">#\nb\n", ">#\nb\n", ""],
  ["", "[a](", "[a](", ""],
  ["", "- ", "\n", "a"],
  ["a", "<!--", "<!--", ""],
  ["a", " ", " ", "b \nc"],
];

/** The phrase is in code, so that the text is parsed and then searched for every kind of near miss. */
function textOf([start, first, second, end]: Shape, length: number): string {
  const half = (unit: string): string => unit.repeat(length / 2 / unit.length);
  return `\`/agent\`\n\n${start}${half(first)}${half(second)}${end}`;
}

function cost(shape: Shape, length: number, tries: number): number {
  const text = textOf(shape, length);
  return Math.min(...Array.from({ length: tries }, () => {
    const started = performance.now();
    hear(text, PHRASES);
    return performance.now() - started;
  }));
}

export function phrase(rounds: number): Promise<void> {
  const dice = new Dice(1);
  const pieces = (...counts: number[]): string =>
    Array.from({ length: dice.pick(counts) }, () => dice.pick(PIECES)).join("");
  const random = Array.from({ length: rounds * SHAPES_A_ROUND }, (): Shape => {
    const first = pieces(1, 2, 3, 4);
    return [pieces(0, 1, 2), first, dice.pick([first, pieces(1, 2, 3)]), pieces(0, 1)];
  });
  const slowest = (shapes: Shape[], tries: number, keep: number): Shape[] =>
    shapes.map((shape) => ({ shape, ms: cost(shape, GITHUB_LONGEST, tries) }))
      .sort((a, b) => b.ms - a.ms).slice(0, keep).map(({ shape }) => shape);

  // One timing may have met a garbage collection, so the slowest are timed again.
  const worst = slowest(slowest(random, 1, 50), 3, 5);
  printTable(
    `The phrase reader: the slowest of ${random.length} random shapes, then shapes that slow other parsers`,
    [...worst, ...KNOWN].map((shape) => ({
      "Start, two repeated units, end": JSON.stringify(shape).replaceAll("|", "\\|"),
      "65,536 characters, ms": cost(shape, GITHUB_LONGEST, 5),
      "A million, ms": cost(shape, GITLAB_LONGEST, 2),
    })),
  );
  return Promise.resolve();
}

if (import.meta.main) await phrase(Number(Deno.args[0] ?? 1));
