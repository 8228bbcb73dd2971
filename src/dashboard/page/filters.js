// @ts-check
// The controls above the decisions. They show the filters in the address's fragment, and change them.
import { byId, h, keyed, show } from "./dom.js";

const TYPING_PAUSE = 200;
/** The filters of `postern log`. One that no control can show gets a button that removes it. */
const FILTERS = ["repo", "outcome", "reason", "actor", "door", "forge", "since", "search"];

export const search = /** @type {HTMLInputElement} */ (byId("search"));
const [outcomes, others] = ["outcomes", "filters"].map(byId);
const radios = [...outcomes.querySelectorAll("input")];

/** One stretch of typing is one step for the Back button. */
let isTyping = false;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let pause;

/** @type {() => URLSearchParams} */
export const currentQuery = () => new URLSearchParams(location.hash.slice(1));

/** @type {(query: URLSearchParams) => void} */
export function showFilters(query) {
  search.value = query.get("q") ?? "";
  for (const radio of radios) radio.checked = radio.value === query.getAll("outcome").join();
  const isOnShow = radios.some(({ checked }) => checked);
  const buttons = FILTERS.filter((name) => query.has(name) && !(name === "outcome" && isOnShow)).map(
    (name) => {
      const label = `${name}: ${query.getAll(name).join(", ")}`;
      return keyed(
        name,
        Object.assign(h("button", label, " ×"), { ariaLabel: `Remove the filter ${label}` }),
      );
    },
  );
  show(others, ...buttons);
}

/**
 * Calls `changed` whenever the controls have changed the address.
 * @type {(changed: () => void) => void}
 */
export function watchFilters(changed) {
  /** @type {(name: string, value: string) => void} */
  const set = (name, value) => {
    clearTimeout(pause);
    const query = currentQuery();
    for (const [filter, given] of [["q", search.value], [name, value]]) {
      if (given) query.set(filter, given);
      else query.delete(filter);
    }
    if (name === "q" && isTyping) history.replaceState(null, "", `#${query}`);
    else history.pushState(null, "", `#${query}`);
    isTyping = name === "q" && search.matches(":focus");
    changed();
  };
  search.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(() => set("q", search.value), TYPING_PAUSE);
  };
  outcomes.onchange = () => set("outcome", radios.find(({ checked }) => checked)?.value ?? "");
  others.onclick = ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.key) set(target.dataset.key, "");
  };
}

search.onchange = () => isTyping = false;
addEventListener("popstate", () => {
  clearTimeout(pause);
  isTyping = false;
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.select();
  search.focus();
});
