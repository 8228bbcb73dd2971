import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { anIssue, MINUTE, watching } from "./helpers.ts";

for (const [shape, blank] of [["label", (step) => ({ ...step, label: null })], ["step", () => null]]) {
  test(`a deleted label that shows as a null ${shape} blocks no later request`, async () => {
    await using rig = await watching({}, (rig) => anIssue(rig).label("gone").item);
    const { fetch } = rig.system;
    rig.system.fetch = async (url, options) => {
      const response = await fetch(url, options);
      if (!url.endsWith("/graphql")) return response;
      const body = await response.json();
      const { labelSteps } = body.data.repo.item;
      labelSteps.nodes = labelSteps.nodes.map(blank);
      return Response.json(body);
    };
    rig.made.comment("@agent go");
    await rig.poll(MINUTE);
    equal(await rig.queued(), ["reply#1"]);
  });
}
