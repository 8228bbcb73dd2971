// A row that cannot be read blocks none of the others in its list, and is never taken for a yes or a no.
import { MINUTE } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Azure } from "./support/azure.ts";
import { json } from "./support/forge.ts";

const ODD = { id: "not an id", descriptor: 7 };
const beside = (rows) => [ODD, ...rows];
const alone = () => [ODD];

/** Changes the rows of every list whose path ends with `list`. */
function spoil(azure, list, change) {
  const answer = azure.answer.bind(azure);
  azure.answer = async (url, ...rest) => {
    const response = answer(url, ...rest);
    if (!list.test(url.pathname)) return response;
    return json({ value: change((await response.json()).value, url.searchParams) });
  };
}

const decided = async (rig) => (await rig.outcomes()).filter((one) => !one.startsWith("ignored"));

const fullFirstPage = (rows, query) => query.get("$skip") === "0" ? Array(100).fill(ODD) : rows;

for (
  const [name, list, change, outcome] of [
    ["an odd identity beside the asker's is passed over", /identities$/, beside, "queued"],
    ["an odd identity alone is no refusal", /identities$/, alone, "waiting:lookup_failed"],
    ["an odd permission may be a denial", /accesscontrollists/, beside, "waiting:lookup_failed"],
    ["an odd member beside the asker is passed over", /members$/, beside, "queued"],
    ["an odd member may be the asker", /members$/, alone, "held:lookup-failed"],
    ["odd members count towards a full page", /members$/, fullFirstPage, "queued"],
  ]
) {
  test(`azure: ${name}`, async () => {
    const azure = new Azure();
    const on = { type: "comment", phrase: "@agent", actors: ["Shop/Deployers"] };
    await using rig = await azure.start({ triggers: [azure.rule(on, "reply", { repository: "web" })] });
    spoil(azure, list, change);
    await azure.play(azure.comment("@agent go"));
    equal(await decided(rig), [outcome]);
  });
}

for (
  const [name, change, outcome] of [
    ["beside the one that added an edited comment is passed over", beside, "queued"],
    ["may be the one that added an edited comment", ([, edit]) => [ODD, edit], "held:lookup-failed"],
  ]
) {
  test(`azure: an odd revision ${name}`, async () => {
    const azure = new Azure();
    await using rig = await azure.start();
    spoil(azure, /revisions$/, change);
    await azure.play(
      azure.comment("@agnet go", { id: 1 }),
      azure.comment("@agent go", { id: 1, version: 2 }),
    );
    equal(await decided(rig), [outcome]);
  });
}

for (
  const [name, list, change, outcome] of [
    [
      "iteration in the place of the first does not hide a push",
      /iterations$/,
      ([, push]) => [ODD, push],
      "queued",
    ],
    [
      "iteration may be the push",
      /iterations$/,
      ([first, { createdDate }]) => [first, { createdDate }],
      "waiting:not_shown",
    ],
    ["thread beside the one that names the pusher is passed over", /threads$/, beside, "queued"],
  ]
) {
  test(`azure: an odd ${name}`, async () => {
    const azure = new Azure();
    await using rig = await azure.start();
    azure.open();
    rig.clock.advance(MINUTE);
    spoil(azure, list, change);
    await azure.play(azure.push("a".repeat(40)));
    equal(await decided(rig), [outcome]);
  });
}

test("azure: an odd repository or state does not hide a work item", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  azure.create("agent", { fields: { "System.State": "Shipped" } });
  spoil(azure, /(repositories|states)$/, beside);
  const { state, places } = await rig.plan.connections[0].readItem({ repo: "Acme Shop", number: 7 });
  equal([state, places.map(({ repo }) => repo.repository)], ["closed", ["web", "api"]]);
});
