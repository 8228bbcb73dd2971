// One item as it is now, for `postern request`.
import type { Event, Item } from "../gate/event.ts";

export interface ItemAddress {
  repo: string;
  number: number;
  /** `!` is a pull request, on a forge that numbers those apart from issues. */
  mark?: "#" | "!";
}

export interface CurrentItem {
  item: Item;
  state: "open" | "closed" | "merged";
  /** Where its job can be. Only an issue that belongs to a project has more than one. */
  places: Pick<Event, "repo" | "extra">[];
}
