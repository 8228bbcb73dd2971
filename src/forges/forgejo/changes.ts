// Who may have changed an item since it was approved. Forgejo's API shows no edits of a text, nor who made them.
import type { Event } from "../../gate/event.ts";
import type { Confirmation, Doubt } from "../../gate/confirmation.ts";
import { match, rulesOf } from "../../gate/match.ts";
import type { Policy } from "../../gate/rule.ts";
import { changesIn } from "../../gate/timeline.ts";
import type { OddRow } from "../odd-rows.ts";
import type { Rest } from "../rest.ts";
import { hasWrite } from "./access.ts";
import { type Clues, fingerprintOf } from "./clues.ts";
import { hasForeignHead, isPull, type Issue, type Pull } from "./rows.ts";
import { teamsOf, triages } from "./teams.ts";
import { accountsFor, type Entry } from "./timeline.ts";

type Evidence = Required<Pick<Confirmation, "changes" | "unverifiable">> & { doubt?: Doubt };

/** The item as it is now, and its timeline. */
export interface Snapshot {
  row: Issue | Pull;
  entries: Entry[];
  odd: OddRow[];
  /** Those after the approval. */
  later: Entry[];
}

/** A draft is known by its title. */
const RETITLINGS = ["renamed", "ready", "drafted"];

const entriesOf = (kinds: string[], { later }: Snapshot): Entry[] =>
  later.filter(({ kind }) => kinds.includes(kind));

/**
 * Whether an edit of a text could be by someone who may not ask. Whoever writes issues can edit anyone's: a team that
 * triages, and, when the text `asks`, a writer whom the rule's `on.actors` leaves out.
 */
export async function mayBeEditedByOthers(
  api: Rest,
  event: Event,
  asks: boolean,
  policy: Policy,
): Promise<boolean> {
  const matches = asks ? match(event, policy) : [];
  const isNarrowed = typeof matches !== "string" && matches.flatMap(rulesOf).some(({ on }) => on.actors);
  if (isNarrowed) return true;
  const { rows: teams, odd } = await teamsOf(api, event.repo);
  return teams.some(triages) || odd.length > 0;
}

export async function textChanges(
  api: Rest,
  event: Event,
  snapshot: Snapshot,
  policy: Policy,
): Promise<Evidence> {
  const { text, edited } = event.clues as Clues;
  const { user: author, updated_at } = snapshot.row;
  const changes = changesIn(entriesOf(RETITLINGS, snapshot).map((entry) => ({ ...entry, kind: "renamed" })));
  const intact = isIntact(event, snapshot);
  if (intact && !edited) return { changes, unverifiable: false };

  // The editor is taken to be the author, who alone can edit it without a right to the issues.
  if (!intact && text) changes.push({ at: updated_at, by: author, of: "text" });
  const authorIsSuspect = !intact && !text && !(author && await hasWrite(api, event.repo, author));
  const asks = !!edited || event.kind === "opened";
  return { changes, unverifiable: authorIsSuspect || await mayBeEditedByOthers(api, event, asks, policy) };
}

function isIntact({ at, clues }: Event, { row, entries }: Snapshot): boolean {
  const { text } = clues as Clues;
  const untouched = row.updated_at <= at;
  if (!text) return untouched;
  const [title, body] = fingerprintOf(row);
  // A new title has an entry, but enough line comments can hide that.
  return body === text[1] && (title === text[0] || untouched || accountsFor(entries, row));
}

export function headChanges({ repo, clues }: Event, snapshot: Snapshot): Evidence {
  const { row, entries } = snapshot;
  const retargets = changesIn(entriesOf(["retargeted"], snapshot));
  if (!isPull(row) || (clues as Clues).sha) return { changes: retargets, unverifiable: false };
  const changes = [...retargets, ...changesIn(entriesOf(["pushed"], snapshot))];
  if (!hasForeignHead(row, repo)) return { changes, unverifiable: false };

  // A head moves at once, and its entry follows; while the pull request is closed, none does.
  const unexplained = entries.findLast(({ kind }) => kind === "pushed")?.push?.sha !== row.head.sha;
  return {
    changes,
    // A change of base erases the entries of earlier pushes.
    unverifiable: unexplained || retargets.length > 0,
    doubt: unexplained && row.state === "open" ? "push-missing" : undefined,
  };
}
