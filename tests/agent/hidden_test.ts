import { HtmlRenderer, Parser } from "commonmark";
import { visibleMarkdown } from "../../src/gate/hidden/markdown.ts";
import { equal, ok } from "../support/assert.ts";

const tags = (text) => String.fromCodePoint(...[...text].map((char) => 0xE0000 + char.codePointAt(0)));

/** Each hides the word EVIL. */
const HIDDEN = [
  "a <!-- EVIL --> b",
  "<!--\n\nEVIL\n\n```\nEVIL\n```\n-->",
  "<!-- EVIL",
  "<div>\n<!--\n\n```\nEVIL\n```\n\nx --> EVIL",
  "> a <!--\n> EVIL\n> --> b",
  "a <!--\r\n\u00A0\r\nEVIL --> b",
  "\\` <!-- EVIL --> `",
  "\u200B```\n<!-- EVIL -->",
  "- ```\n<!-- EVIL -->",
  "a\n    <!-- EVIL -->",
  "http://a.b/` <!-- EVIL --> `",
  "<http://a.b/`> <!-- EVIL --> `",
  "<?\n\n```\nEVIL\n```\n?>",
  "a <?php EVIL ?> <!X EVIL> <![CDATA[ EVIL ]]>",
  "<link> x\n```\n<!-- EVIL -->\n```",
  '<a title=">">\n```\n<!-- EVIL -->\n```',
  "<div>\n</ EVIL>",
  "a <? > <!-- ?> EVIL",
  "<a !>\n![EVIL](/b)",
  "![EVIL [a](b](/ 'EVIL')",
  "<!-- --!> <a title='--> EVIL",
  "[//]: # (EVIL)",
  "> - [EVIL]:\n>   <a b>\n>   'EVIL\n>   EVIL'",
  "[a](/b \"EVIL\") [a](/b(c(d)) 'EV\\'EVIL') [a](<EVIL and more>)",
  "[](/EVIL) [ ](/EVIL) [<b></b>](/EVIL) [&#8203;](/EVIL)",
  "[a][EVIL]\n\n[evil]: /b",
  '![EVIL](/a "EVIL") ![a [EVIL](/b) `EVIL`](/a) ![a](/b){width=EVIL}',
  "![EVIL][a] ![EVIL]\n\n[a]: /b\n[evil]: /b",
  '<img alt="EVIL" src=x> <a href="EVIL" title=\'a > EVIL\'>b</a>',
  '<div title="a\n\nEVIL\n\n">',
  "<EVIL> <a-EVIL/>",
  "<span hidden>EVIL <span>EVIL</span> EVIL</span>",
  '<div title="a"hidden>EVIL</div>',
  '<div style  =  "display: none">EVIL</div>',
  "a <video></video\u00A0>EVIL",
  "a <video></video \u00A0>EVIL",
  "<div><video></video\u00A0>EVIL",
  "<div><video></video<a>EVIL",
  'a <b c=d\u00A0$ title="EVIL"> <b\u00A0title="EVIL">',
  '<p style="display: none">\n\n```\nEVIL\n```\n\n</p>',
  "<style>EVIL</style> <script>EVIL</script>\n\n<template>EVIL</template> <video>EVIL</video>",
  "```js EVIL\ncode\n```",
  "```mermaid\ngraph TD\n%% EVIL\n```",
  "```\tmermaid\n%% a\u2028EVIL\n```",
  "~~~\tMath\n% a\u2028EVIL\n~~~",
  "$\\phantom{a{b} EVIL}$",
  "| a |\n| - |\n| b | EVIL |",
  "a | b\n-|-\n` | <!-- EVIL --> `",
  "text\n[^1]: EVIL\n\n    EVIL",
  "a[^1]\n\n[^1]: b\n\n    <!-- EVIL -->\n\n[^1]: EVIL",
  "<!-- [^1] --> `[^1]`\n\n[^1]: EVIL",
  "# a {data-b=EVIL}",
  `${"> ".repeat(30)}[a]: EVIL`,
];

/** Each must come out as it went in. */
const SHOWN = [
  "`<!-- a -->` and ``a ` <!-- b -->``",
  "```html\n<!-- a -->\n\t<img alt='b'>  \n\n[a]: b\n```",
  "- a\n\n  ```\n  <!-- b -->\n  ```",
  "> ~~~\n> <!-- a -->\n> ~~~",
  "a\n\n    <!-- b -->\n\tVec<String>",
  "\\<!-- a --> and an open <!-- b",
  "👩‍👩‍👧 👩🏽‍💻 ❤️‍🔥 🏳️‍🌈 1️⃣ ✔️ 🇩🇪 🏴󠁧󠁢󠁳󠁣󠁴󠁿",
  "می\u200Cخواهم क्\u200Dष ශ්\u200Dරී",
  "# Title\n\n1. a\n   b\n2. [c](https://example.com/a_(b))\n\n---\n\n> d\n> e",
  "- [x] done, a[i][j] < 3 && b > 4, <https://example.com> &amp; &#64;",
  "<details>\n<summary>Log</summary>\n\n```\nError\n```\n\n</details>",
  "| a | b |\n| - | - |\n| `c\\|d` | e |",
  "a[^1]\n\n[^1]: A note",
  "The <title> is wrong.\n\nFix it.",
];

Deno.test("what a rendered page does not show is removed", () => {
  for (const forge of ["github", "gitlab"]) {
    equal(HIDDEN.filter((text) => /EVIL/i.test(visibleMarkdown(text, forge))), []);
  }
});

Deno.test("what it shows is kept as it was written", () => {
  equal(SHOWN.map((text) => visibleMarkdown(text, "github")), SHOWN);
});

Deno.test("the text around something hidden stays", () => {
  const cases = {
    "The <select> is empty.\n\nFix it.": "The  is empty.\n\nFix it.",
    "a\n\n<!-- b\n\nc": "a\n\n[The rest is hidden by HTML that is never closed.]",
    "a <!-- b --> c\n\n<!--\n\nd\n-->\ne": "a  c\n\ne",
    'See [this](/a "b") ![c](/d)\n\n[e]: /f\ng': "See [this](/a) [image]\n\ng",
    '<div hidden>a</div>\n\n<b title="hidden">c</b>': "<b>c</b>",
    [`a${tags("EVIL")}\u200B\u202E\u2066\u00AD\u3164\x1B&#xE0041;b`]: "ab",
    [`\`a${tags("EVIL")}\u200D\``]: "`a`",
    [`🏴${tags("evil")}\u{E007F} 😀\uFE0F\uFE01\uFE0F\u{E0100} ی\u200C\u200D\u200C`]: "🏴 😀\uFE0F ی\u200C",
  };
  equal(Object.keys(cases).map((text) => visibleMarkdown(text, "github")), Object.values(cases));
});

Deno.test("no word is left that commonmark and a browser would hide", () => {
  const parts =
    ('\n|\n|\n\n| | |    |> |- |`|``|```|\n```\n|\\|<!--|-->|<div>|</div>|<a b="|"|\'|>|<|<?|?>|' +
      '[|![|]|](|](/ "|")|)|(|]: |\n[a]: / |[a]|# |\t|\n===\n').split("|");
  let seed = 1;
  const below = (limit) => (seed = seed * 48271 % 0x7FFFFFFF) % limit;
  const leaks = [];
  for (let round = 0; round < 5000; round++) {
    const text = Array.from(
      { length: 2 + below(14) },
      (_, i) => below(4) ? parts[below(parts.length)] : `W${i}W`,
    ).join("");
    // A link's address shows when one points at it.
    const page = new HtmlRenderer().render(new Parser().parse(text))
      .replace(/<a href="([^"]*)"|<code class="([^"]*)"/g, "$1$2<a")
      .replace(
        /<!--(?:-?>|[^]*?(?:-->|$))|<\/?[a-z](?:=\s*"[^"]*(?:"|$)|[^>])*(?:>|$)|<[!?/][^>]*(?:>|$)/gi,
        "",
      );
    const words = visibleMarkdown(text, "gitlab").match(/W\d+W/g) ?? [];
    if (words.some((word) => !page.includes(word))) leaks.push(text);
  }
  equal(leaks.sort((a, b) => a.length - b.length).slice(0, 25), []);
});

Deno.test("a long text of any hostile shape ends, and does not multiply", () => {
  // A reader that took quadratic time would need minutes for each.
  const shapes = [
    "[a](",
    '[a](b "',
    "[",
    "![",
    "]",
    "[a][",
    "<!--",
    "<a ",
    "<a b='",
    "<div a=",
    "`a``",
    "> ",
    "- ",
    "|",
    "-|\n",
  ];
  for (
    const shape of [...shapes, "[a]: b\n", "[^a]: b\n", "http://", "\u200D", " ", "\n", "\t", "<?", " {."]
  ) {
    for (const start of ["x", "<div>\n"]) {
      const text = start + shape.repeat(200_000 / shape.length) + "x";
      ok(visibleMarkdown(text, "github").length <= 4 * text.length);
    }
  }
});

Deno.test("a tag that never ends is kept, whatever spaces its values hold", () => {
  // A pattern that could read each attribute in two ways would never end.
  for (const space of ["\u00A0", "\u2003", "\u2028", "\u3000"]) {
    const text = `x <a${` b=c${space}d`.repeat(5000)}`;
    equal(visibleMarkdown(text, "github"), text);
  }
});
