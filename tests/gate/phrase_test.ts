import { Parser } from "commonmark";
import { hear } from "../../src/gate/phrase.ts";
import { Dice } from "../simulation/dice.ts";
import { equal } from "../support/assert.ts";

const COUNTS = [
  "@agent",
  "Please, @agent: go",
  "(@agent)",
  "Thanks @agent.",
  "**@agent** go",
  "_@agent_ go",
  "- [ ] @agent go",
  "# @agent",
  "| a |\n|---|\n| @agent |",
  "> old\r\n\r\n@agent go",
  "```\ncode\n```\n@agent go",
  "`code` @agent `more`",
  "an unclosed ` tick @agent",
  "<details><summary>More</summary>@agent go</details>",
  "请@agent 修复",
  "@agentお願いします",
  "The <script> tag is missing. @agent fix it",
  "@agent-2 is busy, so @agent",
  "@Agent please look",
  "@AGENT",
  "\uFEFF@agent",
  "Query<Q> fails.\n\n@agent go",
  "Query<Q> and Result<Code> fail, @agent",
  "Query<Q>\n\n@agent go\n\n<q>so</q>",
  "The <code> tag is open.\n\n@agent go",
  "if a <b then @agent, or c> d",
  "1. one\n\n    @agent go",
  "[@agent](https://example.com) go",
  "<div>@agent&nbsp;go</div>",
  ">>>\nold\n>>>\n@agent go",
  "From: v1\nTo: v2\n\n@agent migrate",
  "On line 5 you wrote:\n\nfoo()\n\n@agent fix it",
  "```\nFrom: a@example.com\nSent: Monday\n```\n@agent parse this",
  "@agent go\n\nFrom: Ann\nSent: Monday\n\nEarlier",
  "On 1 May 2026, Ann wrote:\n> Shall we?\n\n@agent go",
  "On 2026-05-04 the job wrote:\n\nerror 5\n\n@agent fix it",
  "On Monday you wrote:\n\nfoo()\n\n@agent fix it",
  "Mail ann@example.com by 2027:\n\n@agent go",
  "The <pre> tag breaks.\n\n@agent go",
  "The <blockquote> tag breaks.\n\n@agent go",
  "On issue 4 at 9:30, @agent go\n\nOn Mon, May 4, 2026 at 6:16 PM Ann wrote:\n\nEarlier",
  "2026-05-04 12:30 no login for ann@example.com:\n\n@agent fix it",
  "❤️@agent",
  "`x`@agent",
];

const DOES_NOT_COUNT = [
  "@agents",
  "@agent-2",
  "@agent_2",
  "@agenté",
  "ask @agent/reviewers",
  "mail me@agent",
  "me @agent.example",
  "https://example.com/@agent",
  "[link](https://example.com '@agent')",
  "![@agent](a.png)",
  "> @agent go",
  "> quoted\n@agent is a lazy continuation",
  "- > @agent go",
  "`@agent`",
  "`` a ` @agent ``",
  "```\n@agent go\n```",
  "~~~sh\n@agent go",
  "text\n\n    @agent go",
  "<!-- @agent -->",
  "a <!-- @agent --> b",
  "<code>@agent</code>",
  "<PRE>\n@agent\n</PRE>",
  "<blockquote>\n\n@agent go\n\n</blockquote>",
  '<a title="@agent">x</a>',
  "[//]: # (@agent)",
  "&#64;agent",
  "https://example.com/?to=a,@agent",
  "@agent@example.social",
  "<code>@agent",
  "<Q>@agent</Q>",
  '<script>\nfetch("@agent")\n</script>',
  "www.example.com/#@agent",
  "Ta.\n\nOn 4 May 2026, Ann wrote:\n\n`x` @agent go",
  "Ta.\n\nOn 4 May 2026, Ann wrote:\n\n```\nlog\n```\n\n@agent go",
  "Ta.\n\nOn 4 May 2026, Ann wrote:\n\n> older\n\n@agent go\n\n—\nReply to this email directly, view it on GitHub",
  "<blockquote>\n\n@agent go",
  "- item\n\n  ```\n  @agent\n  ```",
  "\t@agent go",
  ">>>\n@agent go\n>>>",
];

const heard = (text, phrase = "@agent") => hear(text, [phrase]).mentions.length > 0;
const nearMiss = (text, phrase = "/agent") => hear(text, [phrase]).nearMiss;

Deno.test("hear() finds the phrase as a word of the writer's own", () => {
  equal(COUNTS.filter((text) => !heard(text)), []);
});

Deno.test("hear() skips quotes, code, hidden text and longer names", () => {
  equal(DOES_NOT_COUNT.filter((text) => heard(text)), []);
});

Deno.test("hear() takes the phrase literally", () => {
  equal(["/fix it", "src/fix it", "/fixed"].map((text) => heard(text, "/fix")), [true, false, false]);
  equal(["c++ (go)", "cc (go)"].map((text) => heard(text, "c++ (go)")), [true, false]);
  equal(["@my_bot", "@my\\_bot", "@mybot"].map((text) => heard(text, "@my_bot")), [true, true, false]);
  equal(["ЭЙ, БОТ", "эй, ботинок"].map((text) => heard(text, "Эй, бот")), [true, false]);
  equal([heard("Let’s go", "let's go"), heard("Let's go", "let’s go")], [true, true]);
  equal([hear("a", []), hear("a  b", [" "])], [{ mentions: [] }, { mentions: [] }]);
});

Deno.test("hear() takes any spacing between a phrase's words, short of a blank line", () => {
  const spaces = ["  ", "\u00a0", "&nbsp;", "\t", "\u3000", " \r\n", "\u202f "];
  equal(spaces.filter((space) => !heard(`Hey${space}bot, go`, "hey bot")), []);
  equal(["hey **bot**", "hey\n\nbot", "hey `x` bot"].map((text) => heard(text, "hey\u00a0 bot")), [
    true,
    false,
    false,
  ]);
});

Deno.test("hear() takes no path for a phrase", () => {
  const before = [".", "..", "~", "$(pwd)", "${HOME}", "%APP%", "C:", "src/*", "**", "<root>", "/#", "bin"];
  before.push('"$DIR"', "'a'", "`pwd`", "c++");
  const after = ["/", ".sh", "\\bin", "?id=1"];
  const paths = [...before.map((start) => `${start}/agent`), ...after.map((end) => `/agent${end}`)];
  equal(paths.filter((path) => nearMiss(`It crashes when I run ${path} --help`) !== "in-longer-name"), []);
  const requests = [
    "(/agent)",
    "**/agent** go",
    '"/agent"',
    "ok,/agent",
    "<b>/agent</b>",
    "请/agent",
    "/agent?",
  ];
  equal(requests.filter((text) => !heard(text, "/agent")), []);
});

Deno.test("hear() takes what follows a command such as cd for a path", () => {
  const commands = [
    "cd /agent",
    "Run cd /agent && make",
    "then rm -rf /agent",
    "mkdir -p -v /agent",
    "WORKDIR /agent",
  ];
  equal(commands.filter((text) => nearMiss(text) !== "in-longer-name"), []);
  const requests = [
    "Mend the CD /agent",
    "ci/cd /agent",
    "the urls /agent",
    "ls\n/agent",
    "cd /agent, /agent go",
  ];
  equal(requests.filter((text) => !heard(text, "/agent")), []);
  equal(heard("ls @agent"), true);
});

Deno.test("hear() skips an email's history that has no quote marks", () => {
  const introductions = [
    "From: Ann <notifications@github.com>\nSent: Monday, May 4, 2026 6:16 PM\nTo: acme/web\nSubject: Re: x",
    "________________________________\r\nFrom: Ann\r\nSent: Monday",
    "**From:** Ann\n\n**Date:** Monday",
    "<div><b>From:</b> Ann<br><b>Sent:</b> Monday</div>",
    "From: ann@example.com\nTo: Bob",
    "Von: Ann\nGesendet: Montag",
    "De\u00a0: Ann\nEnvoyé\u00a0: lundi",
    "发件人：Ann\n发送时间：2026年5月4日",
    "-----Original Message-----",
    "---------- Forwarded message ---------",
    "On Mon, May 4, 2026 at 6:16 PM Ann ***@***.***> wrote:",
    "On Mon, May 4, 2026 at 6:16 PM Ann <ann@example.com>\nwrote:",
    "Am 04.05.2026 um 18:16 schrieb Ann:",
    "Le 4 mai 2026 à 18:16, Ann a écrit :",
    "From: Ann\nTo: Bob\nCc: Cy\nBcc: Di\nImportance: high\nSent: Monday",
    "From: Ann\nSubject: Re: [acme/web] x",
    "From: Ann Sent: Monday To: acme/web",
    "On Monday, Ann wrote:",
    "On Mon, May 4, Ann wrote:",
    "---- On Mon, 04 May 2026 18:16:00 +0200 Ann wrote ----",
    "2026-05-04 18:16 GMT+02:00 Ann <ann@example.com>:",
    // GitHub hides addresses in this way.
    "From: Ann ***@***.***>\nTo: acme/web",
    "Ann ***@***.***> schrieb am Mo., 4. Mai 2026, 18:16:",
    "Ann ***@***.***> 于2026年5月4日周一 18:16写道：",
    "2026年5月4日(月) 18:16 Ann ***@***.***>:",
    "пн, 4 мая 2026 г. в 18:16, Ann ***@***.***>:",
  ];
  equal(introductions.filter((lines) => nearMiss(`Ta.\n\n${lines}\n\n/agent go`) !== "in-email"), []);
  equal(nearMiss("Ta.\n\nOn 4 May 2026, @agent wrote:\n> Done", "@agent"), "in-email");
});

Deno.test("hear() gives the word that follows, after punctuation but not after a blank line", () => {
  const next = (text) => hear(text, ["@agent"]).mentions[0].nextWord;
  const named = [" review", ": review", " review.", " Review", ", REVIEW it", " — review", "\nreview"];
  equal([...named, " **review**", ' "review"'].filter((rest) => next(`@agent${rest}`) !== "review"), []);
  const unnamed = ["", "\n\nreview", "\r\n \r\nreview", " `x` review", "\n> review", ". Review", " @review"];
  equal([...unnamed, "\n- review"].filter((rest) => next(`@agent${rest}`)), []);
  equal(["@agent code-review!", "> @agent audit\n\n@agent fix"].map(next), ["code-review", "fix"]);
});

Deno.test("hear() lists mentions in order, and the longest phrase wins at each place", () => {
  equal(hear(" /Agent deploy now, /fix, then /agent deployment", ["/fix", "/agent", "/agent Deploy"]), {
    mentions: [
      { phrase: "/agent Deploy", opens: true, nextWord: "now" },
      { phrase: "/fix", opens: false, nextWord: "then" },
      { phrase: "/agent", opens: false, nextWord: "deployment" },
    ],
  });
  const phrases = (text, given) => hear(text, given).mentions.map(({ phrase }) => phrase);
  equal(phrases("hey bot", ["bot", "hey bot"]), ["hey bot"]);
  equal(phrases("/fix", ["/Fix", "/fix", "/fix"]), ["/Fix", "/fix"]);
});

Deno.test("hear() says whether the phrase opens the text", () => {
  const opens = (text) => hear(text, ["/agent"]).mentions[0].opens;
  equal(["/agent", "\n \u00a0/AGENT `x`", "<div>/agent go</div>"].filter((text) => !opens(text)), []);
  const later = ["Reply with /agent", "> a\n\n/agent", "<!-- a -->\n/agent", "- /agent", "# /agent"];
  equal([...later, "    /agent\n\n/agent", "/agents /agent"].filter(opens), []);
});

Deno.test("hear() names a near miss, only when nothing was heard", () => {
  equal(["> /agent", "`/agent`", "/agents", "`/agent` /agent"].map((text) => nearMiss(text)), [
    "quoted",
    "in-code",
    "in-longer-name",
    undefined,
  ]);
  const slips = ["/agnet go", "@agent go", "\\agent", "/agen", "/Agemt", "/aggent"];
  equal(slips.filter((text) => nearMiss(text) !== "misspelt"), []);
  const ordinary = [
    "the agent",
    "an agnet",
    "/agenda",
    "user / agent",
    "src/agnet",
    "`/agnet`",
    "a@agent.io",
  ];
  equal(ordinary.filter((text) => nearMiss(text)), []);
  equal([nearMiss("/fox", "/fix"), nearMiss("/fxi", "/fix"), nearMiss("hey boy", "hey bot")], [
    undefined,
    "misspelt",
    undefined,
  ]);
});

function ownMentionsByCommonmark(text) {
  const walker = new Parser().parse(text).walker();
  let [count, hidden] = [0, 0];
  for (let step = walker.next(); step; step = walker.next()) {
    const { type, literal } = step.node;
    if (type === "block_quote" || type === "image") hidden += step.entering ? 1 : -1;
    if (type === "text" && !hidden) count += literal.split("@agent").length - 1;
  }
  return count;
}

Deno.test("hear() agrees with commonmark on what is quoted and what is code", () => {
  const starts = ["", "", "", " ", "  ", "   ", "    ", "\t", ">", "> ", "- ", "* ", "1. ", "2) ", "-     "];
  const ends = ["", "", "```", "````", "~~~", "---", "===", "-", "# a @agent", "a", "@agent", "a @agent b"];
  ends.push("` @agent", "`` @agent ` a", "\\` @agent", "![ @agent ](b)", "[ @agent ](b ' @agent ')");
  const dice = new Dice(1);
  const line = () => dice.pick(starts) + dice.pick(starts) + dice.pick(ends);
  const texts = Array.from({ length: 5000 }, () => Array.from({ length: 6 }, line).join("\n"));
  const differs = (text) => hear(text, ["@agent"]).mentions.length !== ownMentionsByCommonmark(text);
  equal(texts.filter(differs).slice(0, 3), []);
});

// A stranger's comment gets here before any access check. Quadratic work on this much would take minutes.
Deno.test("hear() gets through a million characters of unclosed markup", () => {
  const long = (unit) => unit.repeat(1_000_000 / unit.length);
  const inHtml = [`<${long("a")}`, long("<a "), long("<!--"), `<a${long(" b")}`].map((html) =>
    `<div>\n${html}`
  );
  for (const rest of [...inHtml, ...[" ", ">#\nb\n", "[a](", "- ", "a <!--"].map(long), `[](${long("a")}`]) {
    equal(heard(`@agent\n\n${rest}`), true);
  }
});
