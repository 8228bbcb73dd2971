// Who pushed what. A pull request names no pusher; only the activity of its head repository does.
import * as v from "valibot";
import type { Event } from "../../../gate/event.ts";
import { ForgeError, Unavailable } from "../../forge.ts";
import { headsBefore } from "../../heads.ts";
import { eachRow } from "../../odd-rows.ts";
import { Time } from "../../payload.ts";
import type { GitHubApi } from "../api.ts";
import type { Branch } from "../clues.ts";
import { User } from "../rows.ts";

/** What a branch was before its creation, and is after its deletion. */
export const NO_COMMIT = /^0+$/;

const Push = v.object({
  before: v.string(),
  after: v.string(),
  timestamp: Time,
  activity_type: v.string(),
  actor: User,
});
export type Push = v.InferOutput<typeof Push>;
const Pushes = eachRow(Push);

/** The latest push that made `sha` the head of `branch`, if GitHub shows one. */
export async function pushOf(
  api: GitHubApi,
  event: Event,
  branch: Branch,
  sha: string,
): Promise<(Push & { earlierHeads: string[] }) | undefined> {
  const isIt = (push: Push): boolean => push.after === sha;
  const pushes = await pushesTo(api, event, branch, isIt);
  const found = pushes.find(isIt);
  const heads = pushes.toReversed().flatMap(({ before, after }) => [before, after]);
  return found && { ...found, earlierHeads: headsBefore(sha, heads.filter((head) => !NO_COMMIT.test(head))) };
}

/** A branch's pushes, newest first, back to the page with one that is `enough`. An odd row leaves a break in them. */
export async function pushesTo(
  api: GitHubApi,
  { repo, door }: Event,
  branch: Branch,
  enough: (push: Push) => boolean,
): Promise<Push[]> {
  const paced = door === "poll";
  const query = new URLSearchParams({ ref: `refs/heads/${branch.ref}`, direction: "desc", per_page: "100" });
  const path = `/repositories/${branch.repoId}/activity?${query}`;
  const pushes: Push[] = [];
  try {
    for await (const { rows } of api.pages(path, Pushes, { paced })) {
      pushes.push(...rows);
      if (rows.some(enough)) break;
    }
  } catch (error) {
    const forbidden = error instanceof ForgeError && !(error instanceof Unavailable) && error.status === 403;
    if (!forbidden) throw error;
    const isFork = String(branch.repoId) !== repo.id;
    const own = isFork && await api.send(`/repositories/${repo.id}/activity?per_page=1`, { paced });
    // The token lacks Contents: read, which no amount of waiting mends.
    if (!own || own.status === 403) throw new ForgeError(error.message, "never", error.status);
    throw new ForgeError(`the fork's owner does not show who pushed (${error.message})`, "missing");
  }
  return pushes;
}
