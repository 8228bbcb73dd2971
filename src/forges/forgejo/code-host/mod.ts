import * as v from "valibot";
import type { CodeHost, RepoName } from "../../code-host.ts";
import { once, pageOf } from "../../code-host-parts.ts";
import { ForgeError } from "../../forge.ts";
import { unlessStatus } from "../../http.ts";
import { readableRows } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import type { Rest } from "../../rest.ts";
import { hasWrite } from "../access.ts";
import { findRepo, inRepo, PAGE_SIZE, repoPath, type RepoRef } from "../repos.ts";
import { Account } from "../rows.ts";
import { readDiscussion } from "./discussion.ts";

const Repo = v.object({ id: Id, full_name: v.string(), default_branch: v.string() });
const Pull = v.object({
  number: Id,
  state: v.picklist(["open", "closed"]),
  merged: v.nullish(v.boolean()),
  head: v.object({ ref: v.string(), label: v.nullish(v.string()), sha: v.string(), repo_id: Id }),
  base: v.object({ ref: v.string(), repo_id: Id }),
});
type Pull = v.InferOutput<typeof Pull>;

/** `head.ref` is the pull request's own ref once its branch is gone, or if it was pushed without one (AGit). */
const hasBranch = ({ head }: Pull): boolean => !head.ref.startsWith("refs/pull/");
const isFork = (pull: Pull): boolean =>
  pull.head.repo_id !== pull.base.repo_id || (pull.state === "open" && !hasBranch(pull));

/** `site` is FORGEJO_URL. */
export function forgejoCodeHost(api: Rest, site: string, token: string, named: RepoName): CodeHost {
  // Routes go by name, and another repository may have taken over the job's. So the id is asked first.
  const readRepo = once(async () =>
    (await (named.id ? api.get(`/repositories/${named.id}`) : findRepo(api, named.name))).json(Repo)
  );
  const ref = (): Promise<RepoRef> =>
    readRepo().then(({ id, full_name }) => ({ id: String(id), name: full_name }));
  const urlOf = ({ name }: RepoRef, number: number): string => `${pageOf(site, name)}/pulls/${number}`;

  async function findOpen({ name }: RepoRef, branch: string): Promise<Pull | undefined> {
    const path = `${repoPath(name)}/pulls?state=open&limit=${PAGE_SIZE}`;
    for await (const { rows } of api.pages(path, readableRows(Pull))) {
      const found = rows.find((pull) => pull.head.ref === branch && !isFork(pull));
      if (found) return found;
    }
  }

  return {
    async repository() {
      const { full_name: name, default_branch: defaultBranch } = await readRepo();
      return { name, cloneUrl: `${pageOf(site, name)}.git`, defaultBranch };
    },

    // The token says whose it is, so any name will do.
    gitCredential: () => Promise.resolve({ username: "postern", password: token }),

    async committer() {
      // A token without read:user cannot ask. The account's real address may be private.
      const login = (await unlessStatus(api.json("/user", Account), 403))?.login ?? "postern";
      return { name: login, email: `${login.toLowerCase()}@noreply.${new URL(site).hostname}` };
    },

    async pullRequest(number) {
      const repo = await ref();
      const pull = (await inRepo(api, repo, `/pulls/${number}`)).json(Pull);
      const { head } = pull;
      return {
        number,
        url: urlOf(repo, number),
        state: pull.merged ? "merged" : pull.state,
        head: {
          ref: hasBranch(pull) ? head.ref : head.label || head.ref,
          sha: head.sha,
          isFork: isFork(pull),
        },
        base: { ref: pull.base.ref },
        fetchRef: `refs/pull/${number}/head`,
      };
    },

    discussion: async (item) => readDiscussion(api, await ref(), item),

    hasWrite: async (actor) => hasWrite(api, await ref(), actor),

    async openPullRequest({ head, base, title, body }) {
      const repo = await ref();
      const answer = await inRepo(api, repo, "/pulls", { method: "POST", body: { head, base, title, body } });
      if (answer.status === 403) {
        const need = "FORGEJO_TOKEN needs the scope write:repository";
        throw new ForgeError(`${answer.failure().message}: ${need}`, "never", answer.status);
      }
      const existing = answer.status === 409 ? await findOpen(repo, head) : undefined;
      if (!existing && [409, 422, 423].includes(answer.status)) throw answer.failure("never");
      const { number } = existing ?? answer.json(v.object({ number: Id }));
      return { number, url: urlOf(repo, number) };
    },

    reference: ({ number }) => `#${number}`,
    secrets: () => [token],
    [Symbol.asyncDispose]: () => Promise.resolve(),
  };
}
