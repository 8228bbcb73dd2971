// GitLab has no one timeline of an item, so this makes one from its notes, label and state events, and versions.
import type * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import { ForgeError } from "../../forge.ts";
import { eachRow, type OddRow, sortedRows } from "../../odd-rows.ts";
import type { Page } from "../../polling/cursor.ts";
import type { Rest } from "../../rest.ts";
import { itemPath, ItemRow, LabelEvent, Note, StateEvent, Version } from "../rows.ts";
import { type Act, withLostLabels } from "./act.ts";
import { pushes, systemActs, versionIn, writtenActs } from "./notes.ts";

export interface Timeline {
  type: ItemType;
  item: ItemRow;
  /** Oldest first. All those from `since` on, and perhaps some before. */
  acts: Act[];
  /** The rows of its lists that could not be read. */
  odd: OddRow[];
  /** The item or a note tells of a push that the versions do not end with. */
  lacksPush: boolean;
  /** The item's labels are not those that its history ends with, so one of the two is behind. */
  labelsDisagree: boolean;
}

export interface Scope {
  project: string;
  item: { type: ItemType; number: number };
  since: number;
  /** Each of these costs a request. Closes are read anyway while the item is closed. */
  pushes?: boolean;
  reopenings?: boolean;
  paced?: boolean;
}

type Row = { id: number; created_at: number };
type LatestRows<T> = { rows: T[]; whole: boolean };

const STATES: Record<string, Act["type"]> = { closed: "closed", reopened: "reopened", merged: "merged" };

const byAge = (a: Row, b: Row): number => a.created_at - b.created_at || a.id - b.id;

export const openingId = (type: ItemType, iid: number): string =>
  `${type === "issue" ? "i" : "mr"}${iid}-opened`;

export const mergeId = (iid: number): string => `mr${iid}-merged`;

export async function readTimeline(api: Rest, scope: Scope): Promise<Timeline> {
  const { item: { type, number }, since, paced } = scope;
  const path = itemPath(scope.project, scope.item);
  const odd: OddRow[] = [];

  function readable<T>(page: Page<T>): T[] {
    odd.push(...page.odd ?? []);
    return page.rows;
  }

  /** A list that has the newest first, as far back as a row whose `time` is before `since`. */
  async function readNewestFirst<T extends Row>(
    list: string,
    row: v.GenericSchema<unknown, T>,
    time: (row: T) => number,
  ): Promise<T[]> {
    const rows = new Map<number, T>();
    /** Gives the length of the whole list, as each page told it. */
    async function pass(): Promise<(string | undefined)[]> {
      const totals = [];
      for await (const page of api.pages(`${path}/${list}`, eachRow(row), { paced })) {
        totals.push(page.total);
        for (const row of readable(page)) rows.set(row.id, row);
        if (page.rows.some((row) => time(row) < since)) break;
      }
      return totals;
    }
    // A row slips between two pages if a newer one is deleted meanwhile, or a replica lacks it.
    if ((await pass()).length > 1 && new Set(await pass()).size > 1) {
      throw new ForgeError("GitLab's pages of one list disagree on its length");
    }
    return [...rows.values()].sort(byAge);
  }

  /** A list that has the oldest first, and no filter. A long one is read from its end. */
  async function readOldestFirst<T extends Row>(
    list: string,
    row: v.GenericSchema<unknown, T>,
  ): Promise<LatestRows<T>> {
    const target = `${path}/${list}?per_page=100`;
    const first = await api.get(target, { paced });
    const oldest = readable(first.json(sortedRows(row)));
    const pages = Number(first.headers.get("x-total-pages"));
    // GitLab does not count past 10,000 rows.
    if (first.next && !pages) {
      const all = await Array.fromAsync(api.pages(target, eachRow(row), { paced }));
      return { rows: all.flatMap(readable).sort(byAge), whole: true };
    }
    const rows: T[] = [];
    for (let page = pages; page > 1; page--) {
      rows.push(...readable(await api.json(`${target}&page=${page}`, sortedRows(row), { paced })));
      if (rows.some(({ created_at }) => created_at < since)) return { rows: rows.sort(byAge), whole: false };
    }
    return { rows: [...oldest, ...rows].sort(byAge), whole: true };
  }

  // The item comes first, so that the lists account for whatever it shows.
  const item = await api.json(path, ItemRow, { paced });
  const wantsVersions = scope.pushes && type === "pull_request";
  const versions = wantsVersions
    ? await readNewestFirst("versions?per_page=100", Version, (row) => row.created_at)
    : [];
  const [notes, labels, states] = await Promise.all([
    readNewestFirst("notes?order_by=updated_at&sort=desc&per_page=100", Note, (row) => row.updated_at),
    readOldestFirst("resource_label_events", LabelEvent),
    scope.reopenings || item.state !== "opened"
      ? readOldestFirst("resource_state_events", StateEvent)
      : { rows: [] },
  ]);

  const sha = versions[0]?.head_commit_sha ?? undefined;
  const acts: Act[] = [
    { id: openingId(type, number), type: "opened", at: item.created_at, actor: item.author, sha },
    // A close sorts before the other changes of its save.
    ...states.rows.map(({ id, state, user, created_at }): Act => (
      {
        id: state === "merged" ? mergeId(number) : `s${id}`,
        type: STATES[state] ?? "other",
        at: created_at,
        actor: user,
      }
    )),
    ...labelActs(labels.rows).map((act) => afterOwnSave(act, states.rows)),
    ...pushes(number, versions, notes),
    ...systemActs(notes, item.reviewers),
    ...writtenActs(notes),
  ];
  return {
    type,
    item,
    acts: withLostLabels(acts.sort((a, b) => a.at - b.at), item.labels),
    odd,
    lacksPush: lacksPush(item, versions, notes),
    labelsDisagree: labelsDisagree(item, labels),
  };
}

/**
 * A label that is added in one save with a close is meant for the closed item. It is dated a millisecond later, so
 * that whoever compares only their times does not take the close for its withdrawal.
 */
function afterOwnSave(act: Act, states: { state: string; created_at: number }[]): Act {
  const isInSameSave = act.type === "labeled" &&
    states.some(({ state, created_at }) => state === "closed" && created_at === act.at);
  return isInSameSave ? { ...act, at: act.at + 1 } : act;
}

function lacksPush({ sha }: ItemRow, versions: Version[], notes: Note[]): boolean {
  const newest = versions.at(-1);
  if (!newest) return false;
  return (!!sha && sha !== newest.head_commit_sha) ||
    notes.some((note) => (versionIn(note) ?? 0) > newest.id);
}

function labelsDisagree({ labels }: ItemRow, { rows, whole }: LatestRows<LabelEvent>): boolean {
  const isOn = new Map(rows.flatMap(({ label, action }) => label ? [[label.name, action === "add"]] : []));
  return isOn.entries().some(([name, on]) => on !== labels.includes(name)) ||
    (whole && labels.some((name) => !isOn.has(name)));
}

/** One change is a row for each label, all with the same time and user. It is named after the first. */
function labelActs(rows: LabelEvent[]): Act[] {
  const changes = Map.groupBy(rows, ({ action, created_at, user }) => `${action} ${created_at} ${user?.id}`);
  return [...changes.values()].map((change): Act => {
    const [{ id, action, created_at: at, user: actor }] = change;
    const names = change.flatMap(({ label }) => label?.name ?? []);
    return { id: `l${id}`, type: action === "add" ? "labeled" : "unlabeled", at, actor, names };
  });
}
