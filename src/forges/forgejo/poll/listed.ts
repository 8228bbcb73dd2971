// Issues and pull requests as the lists show them.
import * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { Issue } from "../rows.ts";

export const ListedItem = v.pipe(
  v.object({
    ...Issue.entries,
    created_at: Time,
    pull_request: v.nullish(v.object({})),
    repository: v.object({ id: Id, full_name: v.string() }),
  }),
  v.transform(({ pull_request, ...row }) => {
    const type: ItemType = pull_request ? "pull_request" : "issue";
    return { ...row, type };
  }),
);
export type ListedItem = v.InferOutput<typeof ListedItem>;

export const ListedItems = eachRow(ListedItem);
