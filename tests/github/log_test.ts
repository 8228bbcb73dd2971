import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { anIssue, logged, watching } from "./helpers.ts";

test("a permission lookup that gets no answer logs no login", async () => {
  await using rig = await watching({}, anIssue);
  await rig.intake.lookups.identity(rig.parts.connection);
  // Deno's own words, which repeat the address.
  rig.system.fetch = (url) => Promise.reject(new TypeError(`error sending request for url (${url})`));
  await rig.deliver(rig.made.comment("@agent go"));
  equal(logged(rig, "lookup_failed").map(({ reason }) => reason.includes(rig.github.writer.login)), [false]);
});
