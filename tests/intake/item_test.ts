// Which withdrawals an item's record keeps for the requests that are decided later.
import { EMPTY_ITEM, withWithdrawal } from "../../src/intake/item.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";

const heard = (kind, at, removed) => ({ event: { kind, at, removed, actor: { id: 1 } }, latest: at });
const kept = (...all) => all.reduce(withWithdrawal, EMPTY_ITEM).withdrawals;

test("of one person's closes, or removals of one label, only the latest is kept", () => {
  const [close, removal, other] = [
    heard("closed", 2),
    heard("unlabeled", 4, ["a"]),
    heard("unlabeled", 5, ["b"]),
  ];
  equal(kept(heard("closed", 1), close, heard("unlabeled", 3, ["a"]), removal, other), [
    close,
    removal,
    other,
  ]);
});

test("removals that do not name their labels are each kept, and push out no close", () => {
  const close = heard("closed", 0);
  const removals = Array.from({ length: 25 }, (_, i) => heard("unlabeled", i + 1));
  equal(kept(close, ...removals, removals[24]), [close, ...removals.slice(-20)]);
});
