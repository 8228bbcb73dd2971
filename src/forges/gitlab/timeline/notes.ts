// The acts in an item's notes. GitLab words its own notes in English, but for one.
import type { Actor } from "../../../gate/event.ts";
import { SECOND } from "../../../system/clock.ts";
import type { Note, Version } from "../rows.ts";
import type { Act } from "./act.ts";

/** GitLab does not say which notes are one review, but it publishes them within this long of each other. */
export const REVIEW_GAP = 3 * SECOND;

const WORDINGS: [RegExp, Act["type"]][] = [
  // An edit that also ticks a task's box leaves only the task's note.
  [/^(<p>)?changed title from |^changed the description|^marked the (checklist|task) /, "edited"],
  [/^changed target branch from |^deleted the .* branch\. This merge request now targets /, "retargeted"],
  [/^approved this merge request/, "approved"],
  [/^unapproved this merge request/, "unapproved"],
  [/^marked this merge request as \*\*ready\*\*/, "ready"],
  [/^marked this merge request as \*\*draft\*\*/, "drafted"],
  [/^(moved|cloned) from /, "arrived"],
];

/** One note may do both, as in "assigned to @a and @b and unassigned @c". */
const INVITATIONS: [RegExp, Act["type"]][] = [
  [/^assigned to (.*?)( and unassigned .*)?$/, "assigned"],
  [/^(?:assigned to .* and )?unassigned (.*)/, "unassigned"],
  [/^requested review from (.*?)( and removed .*)?$/, "reviewRequested"],
  [/^(?:requested review from .* and )?removed review request for (.*)/, "reviewUnrequested"],
];

/** The note for a review that is asked for again is in the asker's language: some words, and then the reviewer. */
const ASKED_AGAIN = /^[^@\n]+ @([\w.-]+)(?:[^@\n]*removed approval)?$/;
/** The English notes of that shape which ask for no review. */
const NOT_ASKED_AGAIN = /^(requested attention|removed|reset|added|mentioned|changed|marked) /;

function askedAgain(body: string, reviewers: Actor[]): string[] | undefined {
  const name = NOT_ASKED_AGAIN.test(body) ? undefined : ASKED_AGAIN.exec(body)?.[1];
  return name && reviewers.some(({ login }) => login === name) ? [name] : undefined;
}

const PUSH = /^added \d+ commits?\n/;
/** On the last line, since the commits' titles before it are the pusher's own words. */
const VERSION_LINK = /^\[Compare with previous version\]\(.*[?&]diff_id=(\d+)/;

export function systemActs(notes: Note[], reviewers: Actor[]): Act[] {
  return notes.filter(({ system }) => system).flatMap(({ id, body, author, created_at }): Act | Act[] => {
    const act = { id: `n${id}`, row: id, at: created_at, actor: author };
    const invitations = INVITATIONS.flatMap(([wording, type]) => {
      const names = wording.exec(body)?.[1].match(/(?<=@)[\w.-]+/g);
      return names ? { ...act, type, names } : [];
    });
    if (invitations.length) return invitations;
    const type = WORDINGS.find(([wording]) => wording.test(body))?.[1];
    const names = type ? undefined : askedAgain(body, reviewers);
    return names ? { ...act, type: "reviewRequested", names } : { ...act, type: type ?? "other" };
  });
}

/** A review opens with a note on the diff, and its summary, which is in no thread, ends it. */
export function writtenActs(notes: Note[]): Act[] {
  const acts: Act[] = [];
  const unfinished = new Map<unknown, Note[]>();
  for (const note of notes.filter(({ system, imported }) => !system && !imported)) {
    const { id, author, created_at: at } = note;
    let together = unfinished.get(author?.id);
    if (!together?.some(({ created_at }) => at - created_at <= REVIEW_GAP)) {
      together = [];
      acts.push({
        id: `c${id}`,
        type: note.position ? "review" : "comment",
        at,
        actor: author,
        notes: together,
      });
    }
    together.push(note);
    if (together[0].position && note.type) unfinished.set(author?.id, together);
    else unfinished.delete(author?.id);
  }
  return acts;
}

/** The id of the version that a push's note links to. */
export function versionIn({ system, body }: Note): number | undefined {
  const link = system && PUSH.test(body) && VERSION_LINK.exec(body.slice(body.lastIndexOf("\n") + 1));
  return link ? Number(link[1]) : undefined;
}

/** Each version with a new head is a push, and the note that links to it names the pusher. */
export function pushes(iid: number, versions: Version[], notes: Note[]): Act[] {
  const pushers = new Map<number, Note["author"]>();
  for (const note of notes) {
    const [version, author] = [versionIn(note), note.author];
    if (version === undefined) continue;
    // Pushes in quick succession can share a version, which then has no one pusher.
    const isShared = pushers.has(version) && pushers.get(version)?.id !== author?.id;
    pushers.set(version, isShared ? null : author);
  }
  return versions.flatMap(({ id, head_commit_sha: sha, created_at: at }, i): Act | [] => {
    if (!sha || i === 0 || sha === versions[i - 1].head_commit_sha) return [];
    return { id: `mr${iid}-${sha}`, type: "pushed", at, actor: pushers.get(id) ?? undefined, sha };
  });
}
