// What is read from an agent's output. scripts/agents/record.ts made the fixtures, with the real agents.
import assert from "node:assert/strict";
import { readEvents } from "../../src/agent/agents/events.ts";
import { findAgent, KNOWN_AGENTS } from "../../src/agent/agents/mod.ts";
import { LONGEST_ANSWER } from "../../src/agent/agents/other.ts";

const readerOf = (name) => readEvents(KNOWN_AGENTS[name].readEvent, KNOWN_AGENTS[name].troubleIn);
const recorded = (name, title) =>
  Deno.readTextFileSync(new URL(`fixtures/${name}.${title}.log`, import.meta.url)).trimEnd().split("\n");

async function replay(name, ...titles) {
  const reader = readerOf(name);
  const lines = titles.flatMap((title) => recorded(name, title));
  const news = lines.map((line) => reader.read(line.slice("stdout ".length), line.split(" ")[0]));
  return { news, ...await reader.finish() };
}

/** What it has spent, each time that changes. */
const COSTS = { claude: [0.12], codex: [], pi: [0.045, 0.09], opencode: [0.045, 0.09] };

for (const [name, costs] of Object.entries(COSTS)) {
  Deno.test(`${name}'s answer, cost and commands are read`, async () => {
    const { news, answer, costUsd, error } = await replay(name, "works");
    assert.deepEqual([answer, costUsd, error], ["I wrote the file.", costs.at(-1), undefined]);
    assert.deepEqual(news.flatMap(({ costUsd }) => costUsd ?? []), costs);
    const shown = news.filter(({ isProgress }) => isProgress).flatMap(({ text }) => text ?? []).join("\n");
    assert.match(shown, /^\$ .*echo hello > greeting.txt.*\nwritten\nI wrote the file\.$/);
    assert.ok(!news.some(({ trouble }) => trouble));
  });

  for (const [title, words] of [["unreachable", /connect/i], ["refused", /401|Invalid API key/]]) {
    Deno.test(`${name} is in trouble, and makes no progress, when ${title}`, async () => {
      const { news, answer, error } = await replay(name, title);
      assert.ok(!news.some(({ isProgress }) => isProgress));
      assert.match(news.findLast(({ trouble }) => trouble).trouble, words);
      assert.match(error, words);
      assert.equal(answer, undefined);
    });
  }

  Deno.test(`${name}'s reader takes lines of any shape`, async () => {
    const reader = readerOf(name);
    const events = recorded(name, "works").filter((line) => line.startsWith("stdout")).map((line) =>
      line.slice(7)
    );
    const spoil = (line, by) =>
      JSON.stringify(
        JSON.parse(line, (key, value) => /type|role/.test(key) || typeof value === "object" ? value : by),
      );
    const spoiled = [null, -1, [], { toString: 1 }].flatMap((by) => events.map((line) => spoil(line, by)));
    for (const line of ["", "null", "[]", "{", "{}", ...spoiled]) reader.read(line, "stdout");
    const { answer, costUsd } = await reader.finish();
    assert.deepEqual([answer, costUsd], [undefined, undefined]);
  });
}

Deno.test("trouble that an agent gets over is no failure", async () => {
  for (const name of ["claude", "pi", "opencode"]) {
    assert.equal((await replay(name, "unreachable", "works")).error, undefined);
  }
});

Deno.test("codex's endless reconnecting is trouble", () => {
  const message = "Reconnecting... waiting for network (Connection failed: error sending request)";
  const { isProgress, trouble } = readerOf("codex").read(
    JSON.stringify({ type: "error", message }),
    "stdout",
  );
  assert.deepEqual([isProgress, trouble], [false, message]);
});

Deno.test("an agent that runs out of turns says so, and what it cost", async () => {
  for (const [name, cost] of [["claude", 0.06], ["pi", 0.045]]) {
    const { error, costUsd } = await replay(name, "out-of-turns");
    assert.deepEqual([error, costUsd], ["Reached maximum number of turns (1)", cost]);
  }
});

const plain = () =>
  findAgent("/bin/sh", [], { env: {}, passed: [] }).prepare({
    home: "/unused",
    limits: {},
    isSandboxed: true,
  });

Deno.test("another program's answer is its standard output, and any output is progress", async () => {
  const run = await plain();
  assert.deepEqual(await run.finish(), {});
  assert.deepEqual(run.read("working", "stderr"), { text: "working", isProgress: true });
  for (const line of ["\x1b[1mIt fails\x1b[0m", "", "because."]) run.read(line, "stdout");
  assert.deepEqual(await run.finish(), { answer: "It fails\n\nbecause." });
});

Deno.test("of a long answer, the last whole lines are kept", async () => {
  const run = await plain();
  for (let line = 1; line <= 100_000; line++) run.read(`line ${line}`, "stdout");
  const { answer } = await run.finish();
  assert.match(answer, /^\(The start .* left out\.\)\n\n(line \d+\n)+line 100000$/);
  assert.ok(Math.abs(answer.length - LONGEST_ANSWER) < 100);
});
