import * as v from "valibot";
import { ids, IssueEvent } from "../rows.ts";
import { isTimelineKind } from "../../timeline.ts";
import { Id } from "../../payload.ts";
import { readList } from "../../../doors/poll/cursor.ts";
import { type Feed, noteName, polled } from "./feed.ts";

const Rows = v.array(v.object({
  ...IssueEvent.entries,
  issue: v.nullish(
    v.object({ number: Id, repository_url: v.optional(v.string()), pull_request: v.nullish(v.object({})) }),
  ),
}));

/** Labels, closes and reopens, on issues and pull requests alike. */
export const readEvents: Feed = async (source) => {
  const { state } = source;
  const { rows, fresh, cursor, ...result } = await readList(source.api, {
    path: `/repositories/${source.id}/issues/events?per_page=100`,
    rows: Rows,
    id: (row) => row.id,
    time: (row) => row.created_at,
  }, state.cursors.events!);
  state.cursors.events = cursor;
  noteName(state, rows.at(-1)?.issue?.repository_url);

  const events = fresh.flatMap(({ id, node_id, event: kind, created_at, actor, label, issue }) =>
    !issue || !isTimelineKind(kind) ? [] : polled(source, {
      id: ids.event(id),
      kind,
      at: created_at,
      actor,
      item: { type: issue.pull_request ? "pull_request" : "issue", number: issue.number },
      added: kind === "labeled" ? [label?.name ?? ""] : undefined,
      clues: { step: node_id },
    })
  );
  return { events, ...result };
};
