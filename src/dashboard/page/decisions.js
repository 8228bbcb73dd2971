// @ts-check
// The live, searchable list. The search lives in the address's fragment, so it can be shared and gone back to.
import { age, ask, byId, messageOf, show } from "./dom.js";
import { answerParts, row } from "./rows.js";

/** @typedef {import("../decisions.ts").Decisions} Decisions */

const PAGE = 30;
/** A list that nobody is reading is cut to this length. */
const MOST_ROWS = 600;
/** One that is being read grows to this length, and then waits. */
const MOST_ROWS_READ = 3000;
/** The server reads only so much for one request; this many are made before asking whether to go on. */
const MOST_REQUESTS = 15;
const TYPING_PAUSE = 200;

const [list, outcomes, older, newer] = ["decisions", "outcomes", "older", "newer"].map(byId);
const search = /** @type {HTMLInputElement} */ (byId("search"));
const radios = [...outcomes.querySelectorAll("input")];

/**
 * The list on show. `head` is unset until it has loaded.
 * @type {{ query: URLSearchParams, replaced: AbortController, head?: number, stopped?: Decisions["stopped"] }}
 */
let view;

/** @type {(range: Record<string, number | undefined>) => Promise<Decisions>} */
async function find(range) {
  const { query, replaced: { signal } } = view;
  const bounds = Object.entries({ limit: PAGE, ...range }).map(([name, value]) => `${name}=${value || ""}`);
  /** @type {Decisions} */
  const found = await ask(`api/decisions?${query}&${bounds.join("&")}`, signal);
  signal.throwIfAborted();
  show(byId("answer"), ...found.answer ? answerParts(found.answer) : []);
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
      show(byId("answer"));
    }
    show(byId("ending"), `Cannot search: ${messageOf(error)}.`);
  } finally {
    if (!signal.aborted) older.ariaDisabled = null;
  }
}

/** @type {() => Promise<void>} */
function begin() {
  const query = new URLSearchParams(location.hash.slice(1));
  view?.replaced.abort();
  view = { query, replaced: new AbortController() };
  newer.hidden = true;
  search.value = query.get("q") ?? "";
  for (const radio of radios) radio.checked = radio.value === (query.get("outcome") ?? "");
  return extend();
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

/** One stretch of typing is one step for the Back button. */
let isTyping = false;

/** @type {(byTyping: boolean) => void} */
function readControls(byTyping) {
  const chosen = Object.entries({
    q: search.value,
    outcome: radios.find(({ checked }) => checked)?.value ?? "",
  });
  const fragment = `#${new URLSearchParams(chosen.filter(([, value]) => value))}`;
  if (byTyping && isTyping) history.replaceState(null, "", fragment);
  else history.pushState(null, "", fragment);
  isTyping = byTyping && search.matches(":focus");
  begin();
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let pause;
search.oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(() => readControls(true), TYPING_PAUSE);
};
search.onchange = () => isTyping = false;
outcomes.onchange = () => {
  clearTimeout(pause);
  readControls(false);
};
older.onclick = () => older.ariaDisabled || extend();
newer.onclick = () => {
  begin();
  search.scrollIntoView({ block: "center" });
};
addEventListener("hashchange", () => {
  clearTimeout(pause);
  isTyping = false;
  begin();
  search.focus();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.select();
  search.focus();
});
begin();
