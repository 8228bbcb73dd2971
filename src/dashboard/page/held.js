// @ts-check
// The held events, each with enough to decide on it and to act.
import { wasSeenLate } from "../../reports/units.js";
import { age, byId, command, h, itemLink, keyed, partOf, show } from "./dom.js";

/** @typedef {import("../../reports/status.ts").Status} Status */

/** @type {(status: Status) => void} */
export function showHeld({ held, inbox }) {
  byId("held-card").hidden = !held.length;
  show(byId("held-count"), partOf(held.length, inbox.held));
  show(byId("held"), ...held.map(heldItem));
}

/** @type {(event: Status["held"][number]) => HTMLElement} */
function heldItem(event) {
  const { delivery, title, deed, at, doneAt = at, means, advice, release, changes } = event;
  return keyed(
    delivery,
    h(
      "li",
      h(
        "div",
        h("p.subject", itemLink(event), " ", h("bdi", title)),
        h("p", means, advice && h("span.quiet", ` ${advice}`)),
        h("p.quiet", h("bdi", deed), ...wasSeenLate(event) ? [" ", age(doneAt)] : [], " · held ", age(at)),
        changes && changesPart(changes),
      ),
      h("div.commands", command(release), command(`${release} --discard`)),
    ),
  );
}

/** @type {(changes: NonNullable<Status["held"][number]["changes"]>) => HTMLElement} */
const changesPart = ({ edits, parts }) =>
  h(
    "div.changes",
    ...edits.map(({ deed, at }) => h("p", h("b", h("bdi", deed)), " ", age(at))),
    h("dl", ...Object.entries(parts).flatMap(([name, text]) => [h("dt", name), h("dd", text)])),
    h("p.quiet", "A release approves these changes. If there has been another since, it is held again."),
  );
