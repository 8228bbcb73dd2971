// GitLab's API gives a thread's place in the diff without the lines there, so they are cut from the diff.
import * as v from "valibot";
import { readableRows } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import type { Rest } from "../../rest.ts";

/** Each costs a request. A thread follows the pushes until its line changes, so most share the newest. */
const MOST_COMPARISONS = 3;
const LINES_BEFORE = 12;

export const Position = v.object({
  base_sha: v.nullish(v.string()),
  head_sha: v.nullish(v.string()),
  new_path: v.string(),
  new_line: v.nullish(Id),
  old_line: v.nullish(Id),
});
export type Position = v.InferOutput<typeof Position>;

const Comparison = v.object({ diffs: readableRows(v.object({ new_path: v.string(), diff: v.string() })) });

/** `positions` has the most wanted first. A thread is still of use without its hunk, so a failure gives none. */
export async function readHunks(
  api: Rest,
  project: string,
  positions: Position[],
): Promise<Map<Position, string | undefined>> {
  const byComparison = Map.groupBy(
    positions.filter(({ base_sha, head_sha }) => base_sha && head_sha),
    ({ base_sha, head_sha }) => String(new URLSearchParams({ from: `${base_sha}`, to: `${head_sha}` })),
  );
  const hunks = new Map<Position, string | undefined>();
  await Promise.allSettled(
    [...byComparison].slice(0, MOST_COMPARISONS).map(async ([range, group]) => {
      const { diffs } = await api.json(`${project}/repository/compare?${range}&straight=true`, Comparison);
      for (const position of group) {
        const file = diffs.find(({ new_path }) => new_path === position.new_path);
        hunks.set(position, file && hunkUpTo(file.diff, position));
      }
    }),
  );
  return hunks;
}

/** As on other forges, it ends at the line that the thread is about. */
function hunkUpTo(diff: string, { new_line, old_line }: Position): string | undefined {
  let [header, lines, oldLine, newLine] = ["", [] as string[], 0, 0];
  for (const line of diff.split("\n")) {
    const start = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    if (start) {
      [header, lines, oldLine, newLine] = [line, [], Number(start[1]) - 1, Number(start[2]) - 1];
      continue;
    }
    lines.push(line);
    if (line[0] === " " || line[0] === "-") oldLine++;
    if (line[0] === " " || line[0] === "+") newLine++;
    if (new_line ? newLine === new_line : oldLine === old_line) {
      return [header, ...lines.slice(-LINES_BEFORE - 1)].join("\n");
    }
  }
}
