// @ts-check
// The live, searchable list. The search lives in the address's fragment, so it can be shared and gone back to.
import { ask } from "./ask.js";
import { age, byId, messageOf, show } from "./dom.js";
import { currentQuery, search, showFilters, watchFilters } from "./filters.js";
import { answerParts, row } from "./rows.js";

/** @typedef {import("../decisions.ts").Decisions} Decisions */

const PAGE = 30;
/** A list that nobody is reading is cut to this length. */
const MOST_ROWS = 600;
/** One that is being read grows to this length, and then waits. */
const MOST_ROWS_READ = 3000;
/** The server reads only so much for one request; this many are made before asking whether to go on. */
const MOST_REQUESTS = 15;
/** Back returns to this many lists as they were left. */
const MOST_PLACES = 20;

const [list, answer, older, newer] = ["decisions", "answer", "older", "newer"].map(byId);

/**
 * A list. `id` is the state of its entry in the browser's history, and `head` is unset until it has loaded.
 * @typedef {{ id: number, query: URLSearchParams, replaced: AbortController, head?: number, stopped?: Decisions["stopped"] }} View
 */

/** @type {View} */
let view;
/** @type {{ view: View, rows: Node[], answered: Node[], scrollY: number, focused: Element | null }[]} */
let places = [];

/** @type {(range: Record<string, number | undefined>) => Promise<Decisions>} */
async function find(range) {
  const { query, replaced: { signal } } = view;
  const bounds = Object.entries({ limit: PAGE, ...range }).map(([name, value]) => `${name}=${value || ""}`);
  /** @type {Decisions} */
  const found = await ask(`api/decisions?${query}&${bounds.join("&")}`, signal);
  signal.throwIfAborted();
  show(answer, ...found.answer ? answerParts(found.answer) : []);
  return found;
}

/** @type {() => void} */
function showEnding() {
  const { head, stopped, query } = view;
  older.hidden = !stopped;
  if (list.children.length) return show(byId("ending"));
  if (stopped) return show(byId("ending"), "Nothing matches back to ", age(stopped.at), ".");
  show(
    byId("ending"),
    head || query.has("q")
      ? "No decision matches."
      : "Nothing has arrived yet. Label an issue or write a comment that a rule listens for, and it appears here.",
  );
}

/**
 * Adds a page at the end of the list, or begins the list.
 * @type {() => Promise<void>}
 */
async function extend() {
  const { signal } = view.replaced;
  older.ariaDisabled = "true";
  try {
    for (let added = 0, requests = 0; added < PAGE && requests < MOST_REQUESTS; requests++) {
      const { lines, head, stopped } = await find({ before: view.stopped?.seq });
      if (view.head === undefined) list.replaceChildren();
      view.head ??= head;
      view.stopped = stopped;
      list.append(...lines.map(row));
      added += lines.length;
      showEnding();
      if (!stopped) break;
    }
  } catch (error) {
    if (signal.aborted) return;
    if (view.head === undefined) {
      list.replaceChildren();
      older.hidden = true;
      show(answer);
    }
    show(byId("ending"), `Cannot search: ${messageOf(error)}`);
  } finally {
    if (!signal.aborted) older.ariaDisabled = null;
  }
}

/**
 * Remembers the reader's place in the list on show, and turns to `next`.
 * @type {(next: Omit<View, "replaced">) => void}
 */
function turnTo(next) {
  if (view?.head !== undefined) {
    const answered = [...answer.cloneNode(true).childNodes];
    const place = { view, rows: [...list.children], answered, scrollY, focused: document.activeElement };
    places = [place, ...places].slice(0, MOST_PLACES);
  }
  view?.replaced.abort();
  view = { ...next, replaced: new AbortController() };
  history.replaceState(view.id, "");
  newer.hidden = true;
  older.ariaDisabled = null;
  showFilters(view.query);
}

/** @type {() => Promise<void>} */
function begin() {
  turnTo({ id: Math.random(), query: currentQuery() });
  return extend();
}

/**
 * After Back or Forward, or a click on an item.
 * @type {() => Promise<void>}
 */
async function followAddress() {
  const place = places.find(({ view }) => view.id === history.state);
  if (!place) {
    await begin();
    search.focus({ preventScroll: true });
    return search.scrollIntoView();
  }
  turnTo(place.view);
  list.replaceChildren(...place.rows);
  answer.replaceChildren(...place.answered);
  showEnding();
  if (place.focused instanceof HTMLElement) place.focused.focus({ preventScroll: true });
  scrollTo(0, place.scrollY);
}

/** @type {() => boolean} */
const isBeingRead = () =>
  !!list.querySelector("[open], :focus") || older.matches(":focus") || list.getBoundingClientRect().top < 0;

/**
 * Puts what is new on top, and never takes a row from under its reader.
 * @type {() => Promise<void>}
 */
export async function refreshDecisions() {
  if (older.ariaDisabled || (!newer.hidden && isBeingRead())) return;
  if (view.head === undefined) return extend();
  const found = await find({ after: view.head, limit: isBeingRead() ? MOST_ROWS : PAGE }).catch(() =>
    undefined
  );
  if (!found) return;
  const { lines, head, stopped } = found;
  // With `stopped`, more has come than one answer holds, and a list with a gap would mislead.
  const overflows = stopped || (lines.length > 0 && list.children.length > MOST_ROWS_READ);
  newer.hidden = !(overflows && isBeingRead());
  if (!newer.hidden) return;
  if (stopped) list.replaceChildren();
  list.prepend(...lines.map(row));
  view.head = head;
  view.stopped = stopped ?? view.stopped;
  if (lines.length && !isBeingRead()) cut();
  showEnding();
}

/** @type {() => void} */
function cut() {
  const rows = [...list.querySelectorAll("li")];
  if (rows.length <= MOST_ROWS) return;
  for (const extra of rows.slice(MOST_ROWS)) extra.remove();
  const { seq, at } = rows[MOST_ROWS - 1].dataset;
  view.stopped = { seq: Number(seq), at: Number(at) };
}

older.onclick = () => older.ariaDisabled || extend();
newer.onclick = () => {
  begin();
  search.scrollIntoView({ block: "center" });
};
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
watchFilters(begin);
begin();
