import { itemUrl } from "../../src/reports/running-config.ts";
import { shellWord } from "../../src/reports/shell.ts";
import { isAbout, parseSubject } from "../../src/reports/subject.ts";
import { ago, duration, grouped } from "../../src/reports/units.js";
import { UsageError } from "../../src/system/errors.ts";
import { equal, throws } from "../support/assert.ts";

const ITEMS = Object.entries({
  githubIssue: ["github", "acme/web", "issue", 42],
  githubPull: ["github", "acme/web", "pull_request", 43],
  gitlabIssue: ["gitlab", "group/sub/project", "issue", 12],
  gitlabMerge: ["gitlab", "group/sub/project", "pull_request", 12],
  forgejoPull: ["forgejo", "team/tool", "pull_request", 7],
  azureWork: ["azure", "My Project", "issue", 5],
  azurePull: ["azure", "My Project/site", "pull_request", 5],
  azureNamesake: ["azure", "Shop/Shop", "pull_request", 9],
}).map(([name, [forge, repo, type, number]]) => ({ name, forge, repo, type, number, delivery: name }));

for (
  const [written, ...meant] of [
    ["acme/web#42", "githubIssue"],
    [" ACME/Web#43 ", "githubPull"],
    ["acme/web!43", "githubPull"],
    ["acme/web!42"],
    ["acme/web #42", "githubIssue"],
    ["acme/web # 42", "githubIssue"],
    ["acme/web/issues/42", "githubIssue"],
    ["acme/web/", "githubIssue", "githubPull"],
    ["https://github.com/acme/web", "githubIssue", "githubPull"],
    ["github.com/acme/web/pulls?q=is%3Aopen", "githubIssue", "githubPull"],
    ["git@github.com:acme/web.git", "githubIssue", "githubPull"],
    ["https://gitlab.com/group/sub/project/", "gitlabIssue", "gitlabMerge"],
    ["https://gitlab.com/group/sub/project/-/issues", "gitlabIssue", "gitlabMerge"],
    ["http://example.com:3000/git/team/tool", "forgejoPull"],
    ["https://dev.azure.com/org/My%20Project/_git/site", "azurePull"],
    ["https://dev.azure.com/org/My%20Project/_boards/board", "azureWork"],
    ["acme/web", "githubIssue", "githubPull"],
    ["https://github.com/acme/web/issues/42#event-1", "githubIssue"],
    ["https://github.com/acme/web/issues/42#issuecomment-1"],
    [
      "https://github.com/orgs/acme/projects/3/views/1?pane=issue&itemId=9&issue=acme%7Cweb%7C42",
      "githubIssue",
    ],
    ["https://github.com/team/tool/pull/7"],
    ["https://codeberg.org/acme/web/issues/42"],
    ["https://gitlab.com/acme/web"],
    ["https://gitlab.com/group/sub/project/issues/12", "gitlabIssue"],
    ["https://github.com/acme/web/issues/43", "githubPull"],
    ["github.com/acme/web/pull/43/files?w=1", "githubPull"],
    ["https://api.github.com/repos/acme/web/pulls/43", "githubPull"],
    ["https://gitlab.com/acme/web/-/issues/42"],
    ["group/sub/project#12", "gitlabIssue"],
    ["group/sub/project!12", "gitlabMerge"],
    ["https://gitlab.com/group/sub/project/-/issues/12", "gitlabIssue"],
    ["https://gitlab.com/group/sub/project/-/work_items/12", "gitlabIssue"],
    ["https://gitlab.com/group/sub/project/-/merge_requests/12/diffs", "gitlabMerge"],
    ["https://example.com/gitlab/group/sub/project/-/merge_requests/12", "gitlabMerge"],
    ["http://example.com:3000/git/team/tool/pulls/7", "forgejoPull"],
    ["https://dev.azure.com/org/My%20Project/_workitems/edit/5/", "azureWork"],
    ["https://dev.azure.com/org/My%20Project/_boards/board/t/Team/Stories?workitem=5", "azureWork"],
    ["https://org.visualstudio.com/My%20Project/_git/site/pullrequest/5?_a=files", "azurePull"],
    ["https://dev.azure.com/org/_git/Shop/pullrequest/9", "azureNamesake"],
    ["My Project/site#5", "azureWork"],
    ["My Project/site!5", "azurePull"],
    ["https://github.com/acme/100%/issues/42"],
    ["forgejoPull", "forgejoPull"],
  ]
) {
  Deno.test(`${written} means ${meant.join(" and ") || "none of the items"}`, () => {
    equal(ITEMS.filter((item) => isAbout(item, parseSubject(written))).map(({ name }) => name), meant);
  });
}

Deno.test("an item's link leads back to that item alone", () => {
  const forges = [...new Set(ITEMS.map(({ forge }) => forge))].map((name) => (
    { name, webUrl: "https://example.com/org" }
  ));
  for (const item of ITEMS) {
    const subject = parseSubject(itemUrl(item, { forges }));
    equal(ITEMS.filter((other) => isAbout(other, subject)), [item]);
  }
});

Deno.test("parseSubject() refuses what names nothing", () => {
  for (
    const written of [
      "",
      "#42",
      "acme/web#",
      "acme/web#0",
      "https://github.com/acme",
      "https://github.com/orgs/acme/projects/3?pane=issue&itemId=9",
      "https://",
    ]
  ) {
    throws(() => parseSubject(written), UsageError, written);
  }
});

Deno.test("shellWord() leaves an id plain and quotes anything else", () => {
  equal(["poll-e1", "a/b#1", "a/b!1", "it's $(x)"].map(shellWord), [
    "poll-e1",
    "a/b#1",
    "'a/b!1'",
    `'it'\\''s $(x)'`,
  ]);
});

Deno.test("amounts read well", () => {
  equal([0, 999, 1500, 59_999, 60_000, 9e7].map(duration), [
    "0 ms",
    "999 ms",
    "1.5 s",
    "59 s",
    "1 min",
    "1 d",
  ]);
  equal([ago(5000, 0), ago(0, 2999), grouped(1234567)], ["just now", "2 s ago", "1,234,567"]);
});
