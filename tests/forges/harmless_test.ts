import assert from "node:assert/strict";
import { Parser } from "commonmark";
import { harmless, harmlessCommitMessage } from "../../src/forges/harmless.ts";
import { hear } from "../../src/gate/phrase.ts";

const visible = (text) => text.replaceAll("\u2060", "");
const PHRASES = ["@agent", "/agent", "hey bot"];
const MARKER = "<!-- 0123456789abcdef0123456789abcdef -->";
const CLOSES =
  /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolve[sd]?|reopens?):?\s+(?:[\w/]*#\d|http\S*issues)/i;

/** The runs of text that a forge would search for mentions, and the HTML that it would render. */
function rendered(markdown) {
  const walker = new Parser().parse(markdown).walker();
  let [prose, html] = ["", []];
  for (let step = walker.next(); step; step = walker.next()) {
    prose += step.node.type === "text" ? step.node.literal : " ";
    if (step.node.type.startsWith("html")) html.push(step.node.literal);
  }
  return { prose, html };
}

for (
  const text of [
    "Ask @alice or @acme/reviewers.",
    "&#64;alice &#x40;alice &commat;alice \\@alice _@alice_ #1@alice",
    "Fixes #1, closes: acme/web#2, Resolved https://github.com/acme/web/issues/3 and reopens #4",
    "```\nfixes #1\n```",
    "/close\n/merge now",
    "please /agent and @agent, Hey  Bot",
    "| a | b |\n|-|-|\n| `x | @alice` |",
    '[a](b " `") @alice `',
    "Fixes GH-1 and closes PROJ-2, @alice",
    "www.example.com/`x @alice `",
    "$a `b$ @alice `",
    `<div>\n${MARKER}\n<!-- hidden`,
  ]
) {
  Deno.test(`harmless() disarms ${JSON.stringify(text)}, which reads as before`, () => {
    for (const safe of [harmless(text, PHRASES), harmless(text)]) {
      assert.equal(visible(safe), text);
      assert.doesNotMatch(safe, /@\w|&#|&commat|^\/|<[!a-z]/m);
      assert.doesNotMatch(safe, CLOSES);
      assert.deepEqual(hear(safe, ["@agent", "/agent"]).mentions, []);
    }
  });
}

for (
  const text of [
    "fix: utf-8 costs $5 with `@cache`",
    "Install `@types/node`, then write to me@example.com about deno@2.",
    "```java\n@Override\n/agent\n/usr/bin/env\n<!-- note --> &#64;\n```",
    '1. Add this:\n   ```py\n   @cache\n   def f(): close("#1")\n   ```\n2. Run `/agent` in /usr/bin.',
    "The fix is in [the docs](https://example.com/a?b=1&c=2) and <https://example.com/agent>, as in #12.",
  ]
) {
  Deno.test(`harmless() leaves ${JSON.stringify(text)} exact`, () => {
    assert.equal(harmless(text, PHRASES), text);
    assert.equal(harmless(text), text);
  });
}

Deno.test("harmless() keeps a link with an @ working, and closes an open fence", () => {
  assert.equal(harmless("https://npmjs.com/@a/b"), "https://npmjs.com/%40a/b");
  assert.equal(harmless("````\n@a"), "````\n@a\n````");
});

Deno.test("harmless() shows as code a phrase that it cannot break up", () => {
  assert.equal(harmless("go 🤖", ["🤖"]), "```\ngo 🤖\n```");
  assert.deepEqual(hear(harmless("hey **b**ot", PHRASES), PHRASES).mentions, []);
});

Deno.test("harmlessCommitMessage() gives code no shelter", () => {
  const text =
    "Fix #1\n\n`@alice` says\n```\ncloses acme/web#2\n/close\n```\nSigned-off-by: A <a@example.com>";
  const safe = harmlessCommitMessage(text);
  assert.equal(visible(safe), text);
  assert.doesNotMatch(safe, /@alice|^\//m);
  assert.doesNotMatch(safe, CLOSES);
  assert.match(safe, /<a@example\.com>$/);
});

Deno.test("harmless() disarms random Markdown", () => {
  const parts = [
    ...[
      "\n",
      "\n",
      "\n",
      "\n\n",
      "\r",
      " ",
      "  ",
      "    ",
      "\t",
      "`",
      "`",
      "``",
      "```",
      "\n```\n",
      "~~~",
      "````",
    ],
    ...[
      "- ",
      "1. ",
      "2. ",
      "> ",
      ">>>",
      "# ",
      "*",
      "**",
      "_",
      "\\",
      "[",
      "]",
      "](",
      ")",
      "]: ",
      '"',
      "|",
      "\0",
    ],
    ...[
      "<div>",
      "</div>",
      "<!--",
      "-->",
      "<",
      ">",
      "<a b='",
      "'>",
      "&#64;",
      "&",
      "#64;",
      "https://a.b/",
      MARKER,
    ],
    ...["@", "@alice", " @alice ", "@agent", "/agent", "/", "agent", "hey", " bot", "fixes ", "#1", "/close"],
  ];
  let seed = 20;
  const below = (n) => (seed = seed * 48271 % 2147483647) % n;
  for (let round = 0; round < 4000; round++) {
    const text = Array.from({ length: 1 + below(24) }, () => parts[below(parts.length)]).join("");
    const safe = harmless(text, PHRASES);
    const message = JSON.stringify({ text, safe });
    const { prose, html } = rendered(`${safe}\n\n${MARKER}`);
    assert.doesNotMatch(prose, /(?<![a-z\d])@\w/i, message);
    assert.doesNotMatch(safe, CLOSES, message);
    assert.deepEqual(html, [MARKER], message);
    assert.ok(!safe.includes(MARKER), message);
    assert.deepEqual(hear(safe, PHRASES).mentions, [], message);
  }
});

Deno.test("harmless() gets through a long run of each hostile shape", () => {
  for (
    const unit of [
      "`",
      "` ",
      "@",
      "fix ",
      "fix.",
      " ",
      "\n",
      "](",
      "<http://",
      "-",
      "/a",
      "~",
      "- ",
      "a@",
      "|",
    ]
  ) {
    const text = `fix ${unit.repeat(2 ** 16 / unit.length)}x`;
    assert.ok(harmless(text, PHRASES).length < 4 * text.length);
    assert.ok(harmless(text.slice(4)).length < 4 * text.length);
  }
});
