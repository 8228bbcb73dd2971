// Forgejo does not show edits of a body. So polling notes each text, to compare it with the one after an approval.
import { readableRows } from "../../odd-rows.ts";
import { PACED, type Rest } from "../../rest.ts";
import { type Fingerprint, fingerprintOf } from "../clues.ts";
import { inRepo, MOST_PAGES, PAGE_SIZE } from "../repos.ts";
import { ListedItem } from "./listed.ts";
import { type Memory, type Polled, refOf } from "./state.ts";

const PAGES_PER_READ = 20;

/** The item's text before an act that ended `at`, if that is known. `row` is the item as it is now. */
export function textBefore({ texts }: Memory, row: ListedItem, at: number): Fingerprint | undefined {
  const seen = texts[row.number];
  if (seen && seen[0] < at) return [seen[1], seen[2]];
  return row.updated_at <= at ? fingerprintOf(row) : undefined;
}

export function noteText({ texts }: Memory, row: ListedItem): void {
  const [title, body] = fingerprintOf(row);
  const [since, , bodyBefore] = texts[row.number] ?? [];
  texts[row.number] = [body === bodyBefore ? since : row.updated_at, title, body];
}

/** Notes the items that were open when watching began, newest first. A long list goes on in the next read. */
export async function noteOpenItems(api: Rest, repo: Polled): Promise<void> {
  const { state } = repo;
  for (let pages = 0; state.nextTextsPage && pages < PAGES_PER_READ; pages++) {
    const page = state.nextTextsPage;
    const answer = await inRepo(
      api,
      refOf(repo),
      `/issues?state=open&limit=${PAGE_SIZE}&page=${page}`,
      PACED,
    );
    for (const row of answer.json(readableRows(ListedItem))) {
      if (!state.texts[row.number]) noteText(state, row);
    }
    state.nextTextsPage = answer.next && page < MOST_PAGES ? page + 1 : undefined;
  }
}
