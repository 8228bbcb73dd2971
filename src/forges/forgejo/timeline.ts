// An item's timeline, which has everything that people did to it but edits of its body and line comments.
import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import type { TimelineStep } from "../../gate/timeline.ts";
import { isoSecond } from "../../system/clock.ts";
import type { RequestOptions } from "../client.ts";
import { ForgeError } from "../forge.ts";
import { type OddRow, sortedRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { inRepo, MOST_PAGES, PAGE_SIZE, type RepoRef } from "./repos.ts";
import { Comment, isDraftTitle, type Issue, Label, User } from "./rows.ts";

/** Line comments are left out after paging, so a large review makes pages that are empty and not the last. */
const MOST_EMPTY_PAGES = 4;

export interface Entry extends TimelineStep {
  /** Rises with every entry and line comment on the server. */
  id: number;
  actor: Actor | null;
  updatedAt: number;
  body: string;
  /** Whom it assigned or asked for a review. A team has no `id`, and no organisation in its `login`. */
  invitee?: { id?: number | string; login: string };
  review?: number;
  /** Only a force push names the head `before` it. */
  push?: { sha?: string; forced: boolean; before?: string };
}

const Row = v.object({
  ...Comment.entries,
  type: v.string(),
  label: v.nullish(Label),
  old_title: v.nullish(v.string(), ""),
  new_title: v.nullish(v.string(), ""),
  review_id: v.nullish(Id, 0),
  assignee: User,
  assignee_team: v.nullish(v.object({ name: v.string() })),
  removed_assignee: v.nullish(v.boolean()),
});
type Row = v.InferOutput<typeof Row>;

const Push = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ is_force_push: v.boolean(), commit_ids: v.nullish(v.array(v.string()), []) }),
  v.transform(({ is_force_push, commit_ids }) => ({
    sha: commit_ids.at(-1),
    forced: is_force_push,
    before: is_force_push ? commit_ids.at(-2) : undefined,
  })),
);

const KINDS: Record<string, string> = {
  comment: "comment",
  review: "review",
  close: "closed",
  merge_pull: "closed",
  reopen: "reopened",
  pull_push: "pushed",
  change_target_branch: "retargeted",
};

function kindOf({ type, body, label, removed_assignee: removed, old_title, new_title }: Row): string {
  if (type === "label" && label) return body === "1" ? "labeled" : "unlabeled";
  if (type === "assignees") return removed ? "unassigned" : "assigned";
  if (type === "review_request") return removed ? "reviewUnrequested" : "reviewRequested";
  if (type !== "change_title") return KINDS[type] ?? "other";
  if (isDraftTitle(old_title) === isDraftTitle(new_title)) return "renamed";
  return isDraftTitle(new_title) ? "drafted" : "ready";
}

function entryOf(row: Row): Entry {
  const push = row.type === "pull_push" ? v.safeParse(Push, row.body) : undefined;
  return {
    id: row.id,
    kind: kindOf(row),
    at: row.created_at,
    updatedAt: Math.max(row.created_at, row.updated_at),
    actor: row.user,
    body: row.body,
    label: row.label ?? undefined,
    invitee: row.assignee_team ? { login: row.assignee_team.name } : row.assignee ?? undefined,
    review: row.review_id,
    push: push?.success ? push.output : undefined,
  };
}

// An empty page is `null`.
const Entries = v.nullable(sortedRows(v.pipe(Row, v.transform(entryOf))), []);

export interface Timeline {
  /** Oldest first. */
  entries: Entry[];
  /**
   * Rows that could be of anything. A `null` is not among them: it stands for an entry that points to something
   * deleted, such as a mention in a comment, and never for a new title, base or head.
   */
  odd: OddRow[];
  /** It goes on beyond what one reading takes. */
  cut?: boolean;
}

/** Whether an entry explains the item's `updated_at`. If none does, the last change to it left no trace. */
export const accountsFor = (entries: Entry[], { updated_at }: Pick<Issue, "updated_at">): boolean =>
  entries.some(({ at }) => at >= updated_at);

/** The head commits that `entries` tell of, oldest first. */
export const headsIn = (entries: Entry[]): string[] =>
  entries.flatMap(({ push }) => [push?.before, push?.sha]).filter((sha) => sha !== undefined);

/** The entries made or edited from `since` on. */
export async function readTimeline(
  api: Rest,
  repo: RepoRef,
  item: Pick<Issue, "number" | "updated_at">,
  since: number,
  options?: RequestOptions,
): Promise<Timeline> {
  const path = `/issues/${item.number}/timeline?since=${isoSecond(since)}&limit=${PAGE_SIZE}`;
  const found = new Map<number, Entry>();
  const odd: OddRow[] = [];
  const entries = (): Entry[] => [...found.values()].sort((a, b) => a.at - b.at || a.id - b.id);
  /** Gives the number of rows, odd ones included. */
  async function read(paging: string): Promise<number> {
    const answer = await inRepo(api, repo, path + paging, options);
    // The timeline of a deleted item is a 500, which would pass for an outage. The item itself is a 404.
    if (answer.status === 500) (await inRepo(api, repo, `/issues/${item.number}`, options)).json(v.unknown());
    const page = answer.json(Entries);
    for (const entry of page.rows) found.getOrInsert(entry.id, entry);
    odd.push(...page.odd.filter(({ isNull }) => !isNull));
    return page.rows.length + page.odd.length;
  }

  // Unless a page is named, older servers give all of it at once.
  let rows = await read("");
  if (rows > PAGE_SIZE) return { entries: entries(), odd };

  let pages = 1;
  for (let emptyPages = 0; emptyPages < MOST_EMPTY_PAGES && !(emptyPages && accountsFor(entries(), item));) {
    if (pages === MOST_PAGES) return { entries: entries(), odd, cut: true };
    const more = await read(`&page=${++pages}`);
    emptyPages = more ? 0 : emptyPages + 1;
    rows += more;
  }
  // A comment that is deleted meanwhile pulls another up into a page that has been read.
  if (rows >= PAGE_SIZE) {
    for (let page = pages - 1; page >= 1; page--) await read(`&page=${page}`);
  }
  return { entries: entries(), odd };
}

/** As `readTimeline`, for a decision that must miss nothing. */
export async function readWholeTimeline(...what: Parameters<typeof readTimeline>): Promise<Timeline> {
  const timeline = await readTimeline(...what);
  if (timeline.cut) throw new ForgeError("the item's timeline has too many pages since this event", "never");
  return timeline;
}
