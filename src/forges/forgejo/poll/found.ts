// The acts that polling finds on one item.
import { digest } from "../../../system/text.ts";
import { EDIT_WINDOW } from "../../edits.ts";
import { type Act, actOf, labelActs, labelChanges, LONGEST_ACT, plainAct } from "../acts.ts";
import type { Clues } from "../clues.ts";
import type { RepoRef } from "../repos.ts";
import { type Comment, ids } from "../rows.ts";
import type { Entry } from "../timeline.ts";
import type { ListedItem } from "./listed.ts";

export type Found = Act & Pick<Clues, "sha" | "edited" | "lacksLines">;

/** Tells what has not been handled before, and notes that it is now. `at` is the time that a list knows it by. */
export type IsNew = (key: string, at: number) => boolean;

/** Each text that a comment has had is handled once. */
export const versionKey = ({ id, body }: Pick<Comment, "id" | "body">): string => `${id} ${digest(body)}`;

export const isRecentEdit = ({ created_at, updated_at }: Comment): boolean =>
  updated_at > created_at && updated_at - created_at <= EDIT_WINDOW;

export function commentAct(comment: Comment, isNew: IsNew): Found | undefined {
  const { id, user: actor, body, created_at: at, updated_at } = comment;
  const isNewComment = isNew(String(id), at);
  const isNewText = isNew(versionKey(comment), Math.max(at, updated_at));
  if (!isNewComment && !(isNewText && updated_at - at <= EDIT_WINDOW)) return undefined;
  // A text can also change within the second in which it was posted.
  const edited = updated_at > at || !isNewComment;
  const trigger = { event: "issue_comment", action: edited ? "edited" : "created" };
  return {
    id: ids.comment(id),
    kind: "comment",
    trigger,
    at,
    actor,
    entry: id,
    comment: { body },
    anchor: id,
    edited,
  };
}

/** The entry that lists the commits with which a pull request was opened. */
export function openingPush({ created_at }: ListedItem, entries: Entry[]): Entry | undefined {
  const first = entries.find(({ kind }) => kind === "pushed");
  return first && !first.push?.forced && first.at - created_at <= LONGEST_ACT ? first : undefined;
}

/** All but reviews and the answers in their threads. */
export function timelineActs(repo: RepoRef, row: ListedItem, entries: Entry[], isNew: IsNew): Found[] {
  const idOf = (what: string): string => ids.onItem(repo.id, row.number, what);
  const opening = openingPush(row, entries);
  const acts: (Found | undefined)[] = [];
  if (isNew(idOf("opened"), row.created_at)) {
    const sha = opening?.push?.sha;
    const { created_at: at, user: actor } = row;
    acts.push({ id: idOf("opened"), covers: sha && idOf(sha), kind: "opened", at, actor, entry: 0, sha });
  }

  const labelEntries: Entry[] = [];
  for (const [place, entry] of entries.entries()) {
    const { id, kind, at, updatedAt, actor, body, label, push } = entry;
    if (kind === "comment") {
      acts.push(commentAct({ id, user: actor, body, created_at: at, updated_at: updatedAt }, isNew));
    } else if (kind === "review" || !isNew(String(id), at)) {
      continue;
    } else if (label) {
      labelEntries.push(entry);
    } else if (push?.sha) {
      const isPush = entry !== opening && !relistsCommits(entry, entries[place - 1]);
      if (isPush) acts.push({ ...actOf(entry, "pushed", idOf(push.sha)), sha: push.sha });
    } else {
      acts.push(plainAct(entry, repo.name));
    }
  }
  return [...acts, ...labelChanges(labelEntries).flatMap(labelActs)].filter((act) => act !== undefined);
}

/** A change of base is followed by an entry that looks like a push. */
const relistsCommits = (push: Entry, before?: Entry): boolean =>
  before?.kind === "retargeted" && before.actor?.id === push.actor?.id && push.at - before.at <= LONGEST_ACT;
