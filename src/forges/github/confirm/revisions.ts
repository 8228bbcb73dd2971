// What a text's history says: who edited it after an approval, and who put a phrase into it.
import type { Edit } from "../../../gate/confirmation.ts";
import type { Refusal } from "../../../gate/reasons.ts";
import { addsPhrase } from "../../edits.ts";
import type { Text } from "./nodes.ts";

/** `undefined` if GitHub does not show them all. */
export function editsSince(approval: number, text: Text, of: Edit["of"]): Edit[] | undefined {
  const { createdAt, lastEditedAt, editor, userContentEdits } = text;
  if (lastEditedAt === null || lastEditedAt < approval) return [];
  const listed = userContentEdits?.nodes ?? [];
  const oldest = listed.at(-1);
  const isCutOff = userContentEdits?.pageInfo.hasNextPage;
  if (!oldest || (isCutOff && oldest.editedAt >= approval)) return undefined;
  const edits = !isCutOff && oldest.editedAt === createdAt ? listed.slice(0, -1) : listed;
  return [{ editedAt: lastEditedAt, editor }, ...edits]
    .filter(({ editedAt }) => editedAt >= approval)
    .map(({ editedAt, editor }) => ({ at: editedAt, by: editor, of }));
}

/** As it was created. `undefined` if GitHub does not show that. */
export function firstRevision({ body, lastEditedAt, userContentEdits: edits }: Text): string | undefined {
  if (lastEditedAt === null) return body;
  return edits?.pageInfo.hasNextPage ? undefined : edits?.nodes.at(-1)?.diff ?? undefined;
}

export interface Asked {
  body: string;
  /** When an edit that counts put a phrase in. */
  at?: number;
  /** Why an edit that put a phrase in does not count. `body` is then from before it. */
  objection?: Refusal;
  /** It has a phrase, which an edit that does not count may have put in. */
  unverifiable?: boolean;
}

/** The latest revision of `text` whose phrases were all put in by its creation, or by edits without `objection`. */
export function asAsked(
  text: Text,
  phrases: string[],
  objectionTo: (edit: Edit) => Refusal | undefined,
): Asked {
  const { body, lastEditedAt, userContentEdits } = text;
  if (lastEditedAt === null || !addsPhrase("", body, phrases)) return { body };
  // Without the revisions, it is enough that any of the edits could have put the phrase in.
  const mayAllAsk = editsSince(text.createdAt, text, "remark")?.every((edit) => !objectionTo(edit));
  const untraced = { body, unverifiable: !mayAllAsk };
  const first = firstRevision(text);
  if (first === undefined) return untraced;
  const edits = userContentEdits?.nodes.toReversed().slice(1) ?? [];

  const asked: Asked = { body: first };
  for (const { editedAt: at, editor: by, diff } of edits) {
    // Its author can delete a revision.
    if (diff == null) return untraced;
    if (addsPhrase(asked.body, diff, phrases)) {
      const objection = objectionTo({ at, by });
      if (objection) return { ...asked, objection };
      asked.at = at;
    }
    asked.body = diff;
  }
  return addsPhrase(asked.body, body, phrases) ? untraced : { ...asked, body };
}
