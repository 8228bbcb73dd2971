// Who pushed what. A pull request names no pusher; only the activity of its head repository does.
import * as v from "valibot";
import type { Event } from "../../gate/event.ts";
import type { Change } from "../../gate/facts.ts";
import { ForgeError, Unavailable } from "../forge.ts";
import { Time } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import type { Branch } from "./clues.ts";
import type { ItemState } from "./item-query.ts";
import { User } from "./rows.ts";

const Push = v.object({
  before: v.string(),
  after: v.string(),
  timestamp: Time,
  activity_type: v.string(),
  actor: User,
});
export type Push = v.InferOutput<typeof Push>;
const Pushes = v.array(Push);

/** The latest push that made `sha` the head of `branch`. */
export async function pushOf(api: GitHubApi, branch: Branch, sha: string): Promise<Push> {
  const isIt = (push: Push): boolean => push.after === sha;
  const found = (await pushesTo(api, branch, isIt)).find(isIt);
  if (!found) throw new ForgeError("GitHub does not show who pushed this commit", "missing");
  return found;
}

/** Who moved a pull request's head from the second of `event` on. */
export async function pushesSince(
  api: GitHubApi,
  { at, item }: Event,
  { headRepository, headRefName: ref, headRefOid }: ItemState,
): Promise<Change[] | "unknown" | "incomplete"> {
  if (!headRepository) return "unknown";
  const isEarlier = (push: Push): boolean => push.timestamp < at;
  const pushes = await pushesTo(api, { repoId: headRepository.databaseId, ref }, isEarlier).catch((error) => {
    if (!(error instanceof ForgeError) || error.outlook === "transient") throw error;
  });
  if (!pushes) return "unknown";

  const since = pushes.filter((push) => !isEarlier(push));
  const [shown, carried] = [headRefOid, item.head!.sha].map((sha) =>
    pushes.findIndex((p) => p.after === sha)
  );
  // Each push starts from the one before, so a missing one leaves a break.
  const unbroken = since.every((push, i) =>
    push.activity_type === "branch_creation" || push.before === pushes[i + 1]?.after
  );
  // Newest first. A view of the item from before the job's head may show a text from before the approval.
  if (shown < 0 || shown > carried || !unbroken) return "incomplete";
  return since.filter((push) => push.activity_type !== "branch_deletion")
    .map((push) => ({ at: push.timestamp, by: push.actor }));
}

/** A branch's pushes, newest first, back to the page with one that is `enough`. */
async function pushesTo(api: GitHubApi, branch: Branch, enough: (push: Push) => boolean): Promise<Push[]> {
  const query = new URLSearchParams({ ref: `refs/heads/${branch.ref}`, direction: "desc", per_page: "100" });
  const path = `/repositories/${branch.repoId}/activity?${query}`;
  const pushes: Push[] = [];
  try {
    for await (const { rows } of api.pages(path, Pushes, { paced: true })) {
      pushes.push(...rows);
      if (rows.some(enough)) break;
    }
  } catch (error) {
    // The token lacks Contents: read, which no amount of waiting mends.
    const forbidden = error instanceof ForgeError && !(error instanceof Unavailable) && error.status === 403;
    throw forbidden ? new ForgeError(error.message, "never", error.status) : error;
  }
  return pushes;
}
