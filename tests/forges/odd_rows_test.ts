// One row that cannot be read blocks nothing else, and holds a request only if it could hide a change to it.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { startRig } from "../contract/face.ts";
import { FORGE_NAMES } from "../contract/forges.ts";
import { LABEL, PHRASE } from "../contract/story.ts";
import { heldFor, logged } from "../github/helpers.ts";
import { equal, match } from "../support/assert.ts";
import { test } from "../support/site.ts";

/** Each forge's history of an item, and its list of what is new in a repository. */
const LISTS = {
  github: { lines: /graphql/, history: /graphql/, news: /issues\/events/ },
  gitlab: { lines: /\/notes\?/, history: /\/notes\?/, news: /\/issues\?/ },
  forgejo: { lines: /reviews\/\d+\/comments/, history: /\/timeline\?(?!.*&page=)/, news: /\/issues\?/ },
};

const listIn = ({ repo, remarks: [review] }) => (review?.comments ?? repo.item.steps).nodes;

async function start(forge) {
  const rig = await startRig(forge, { rules: [LABEL, PHRASE] });
  const { server } = rig.face;
  const [issue, other, pull] = server.ago(HOUR, () => {
    const repo = server.createRepo("acme/web");
    return [repo.openIssue().item, repo.openIssue().item, repo.openPull().item];
  });
  let tamper;
  rig.system.fetch = async (url, init) => {
    const response = await server.fetch(url, init);
    if (response.status !== 200 || !tamper?.where.test(url)) return response;
    const body = await response.json() ?? [];
    tamper.change(body.data ? listIn(body.data) : body);
    return Response.json(body, { headers: response.headers });
  };
  await rig.restart();
  await rig.poll();
  return Object.assign(rig, { issue, other, pull, alter: (where, change) => tamper = { where, change } });
}

const dated = (time) => ({ id: "odd", created_at: new Date(time).toISOString() });

for (const forge of FORGE_NAMES) {
  const { lines, history, news } = LISTS[forge];

  for (
    const [when, age, jobs, held] of [["before", HOUR, ["fix#1"], []], ["after", -SECOND, [], [
      "unverifiable",
    ]]]
  ) {
    test(`${forge}: an odd row from ${when} a label ${held.length ? "holds it" : "is passed over"}`, async () => {
      await using rig = await start(forge);
      const odd = dated(rig.clock.real() - age);
      rig.issue.label("agent");
      rig.alter(history, (rows) => rows.push(odd));
      await rig.poll(MINUTE);
      equal([await rig.queued(), await heldFor(rig)], [jobs, held]);
    });
  }

  test(`${forge}: a review is held rather than run without a line comment`, async () => {
    await using rig = await start(forge);
    rig.pull.review({ comments: [{ path: "a.ts", line: 1, body: "@agent go" }] });
    rig.alter(lines, (rows) => rows.push(null));
    await rig.poll(MINUTE);
    equal([await rig.queued(), await heldFor(rig)], [[], ["unverifiable"]]);
  });

  test(`${forge}: odd rows in a repository's list are logged, and the others are read`, async () => {
    await using rig = await start(forge);
    rig.issue.label("agent");
    rig.alter(news, (rows) => rows.unshift(null, { id: "odd" }));
    const { summary } = await rig.poll(MINUTE);
    equal([await rig.queued(), summary.failing, logged(rig, "poll_row_skipped").length], [["fix#1"], 0, 1]);
  });

  test(`${forge}: a list that is odd throughout fails, and loses nothing`, async () => {
    await using rig = await start(forge);
    rig.issue.label("agent");
    rig.alter(news, (rows) => rows.splice(0, Infinity, {}, {}));
    const { repos: [{ failing }] } = await rig.poll(MINUTE);
    match(failing[0].reason, /unexpected list/);
    rig.alter(news, () => {});
    await rig.poll(10 * MINUTE);
    equal(await rig.queued(), ["fix#1"]);
  });
}

for (const forge of FORGE_NAMES) {
  test(`${forge}: a label without a name keeps no other from starting its job`, async () => {
    await using rig = await start(forge);
    rig.issue.label("agent");
    rig.alter(
      /\/issues/,
      (body) => [body].flat().forEach((row) => (row.issue ?? row).labels?.unshift(null, {})),
    );
    await rig.poll(MINUTE);
    equal(await rig.queued(), ["fix#1"]);
  });
}

for (const [list, where] of [["reviews", /\/reviews\?/], ["edited comments", /\/issues\/comments\?/]]) {
  test(`forgejo: an odd row among the ${list} is logged`, async () => {
    await using rig = await start("forgejo");
    rig.pull.comment("Looks good");
    await rig.poll(MINUTE);
    rig.pull.comment("@agent go");
    rig.alter(where, (rows) => rows.push({ id: "odd" }));
    await rig.poll(MINUTE);
    equal([(await rig.queued()).length, logged(rig, "poll_row_skipped").length], [1, 1]);
  });
}

for (const door of ["webhook", "poll"]) {
  for (const mentions of [1, 260]) {
    test(`forgejo: a label after ${mentions} deleted mentions is a job (${door})`, async () => {
      await using rig = await start("forgejo");
      const { face, issue, other } = rig;
      face.server.alwaysPages = true;
      for (let i = 0; i < mentions; i++) {
        other.comment("Same as #1", { by: face.server.stranger }).comment.delete();
      }
      rig.clock.advance(SECOND);
      const labeled = issue.label("agent");
      await (door === "poll" ? rig.poll(MINUTE) : rig.send(face.request(labeled)));
      equal(await rig.queued(), ["fix#1"]);
    });
  }
}
