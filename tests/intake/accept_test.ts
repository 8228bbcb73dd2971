import { enqueue } from "../../src/intake/accept.ts";
import { EMPTY_ITEM } from "../../src/intake/item.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";

/** The jobs that a push cancels as it is queued, after a request for its old head has been accepted. */
function cancelledBy(push) {
  const event = {
    forge: "github",
    door: "webhook",
    delivery: "d",
    kind: "pushed",
    at: 2,
    trigger: { event: "pull_request", action: "synchronize" },
    repo: { host: "127.0.0.1", id: "1", name: "acme/web" },
    item: { type: "pull_request", number: 1 },
  };
  const requests = [
    { job: "push", at: 2, kind: "pushed", rule: "r", head: { sha: "new", follows: ["old"] }, ...push },
    { job: "label", at: 1, kind: "labeled", rule: "r", head: { sha: "old" } },
  ];
  const jobs = [{ id: "push", data: {} }];
  const entry = { state: "accepted", event, received: 2, reported: {}, jobs, rule: 0, replaced: [] };
  const current = { key: "key", entry, event, item: { ...EMPTY_ITEM, requests }, now: 3 };
  return enqueue(current, { resend: true }).to.entry.jobs;
}

test("a push that is queued late cancels the job for an older head that came in between", () => {
  equal(cancelledBy({}), [{ id: "label", reason: "newer-push" }]);
});

test("a push that was itself replaced cancels only its own job", () => {
  equal(cancelledBy({ withdrawn: "newer-push" }), [{ id: "push", reason: "newer-push" }]);
});
