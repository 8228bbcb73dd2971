import * as v from "valibot";
import type { CodeHost, RepoName } from "../../code-host.ts";
import { once, pageOf } from "../../code-host-parts.ts";
import { ForgeError } from "../../forge.ts";
import type { Answer } from "../../http.ts";
import { readableRows } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import type { Rest } from "../../rest.ts";
import { addresses } from "../addresses.ts";
import { hasWrite } from "../members.ts";
import { Project, stateOf } from "../rows.ts";
import { readDiscussion } from "./discussion.ts";

const LONGEST_TITLE = 255;

/** An empty project has no default branch. */
const Repo = v.object({ ...Project.entries, default_branch: v.nullish(v.string(), "main") });
const Self = v.object({
  id: Id,
  username: v.string(),
  name: v.nullish(v.string()),
  commit_email: v.nullish(v.string()),
});
const MergeRequest = v.object({
  iid: Id,
  state: v.string(),
  sha: v.nullish(v.string(), ""),
  source_branch: v.string(),
  target_branch: v.string(),
  source_project_id: v.nullish(Id),
  target_project_id: Id,
});
type MergeRequest = v.InferOutput<typeof MergeRequest>;
const Complaints = v.pipe(v.string(), v.parseJson(), v.object({ message: v.array(v.string()) }));

const isFork = (row: MergeRequest): boolean => row.source_project_id !== row.target_project_id;

/** GitLab drops carriage returns, then runs each line that is a slash and a word. A word joiner stops that. */
const withoutQuickActions = (text: string): string =>
  text.replaceAll("\r", "").replace(/^(?=\/[a-z_]+(?!\S))/gim, "\u2060");

/** `site` is GITLAB_URL. */
export function gitlabCodeHost(api: Rest, site: string, token: string, repo: RepoName): CodeHost {
  const project = repo.id ?? encodeURIComponent(repo.name);
  const path = `/projects/${project}`;
  const { hostname } = new URL(site);
  const readRepo = once(() => api.json(path, Repo));
  const readPage = async (): Promise<string> => pageOf(site, (await readRepo()).path_with_namespace);
  const urlOf = async (iid: number): Promise<string> => `${await readPage()}/-/merge_requests/${iid}`;

  async function findOpen(branch: string): Promise<MergeRequest | undefined> {
    const query = new URLSearchParams({ state: "opened", source_branch: branch, per_page: "100" });
    const rows = await api.json(`${path}/merge_requests?${query}`, readableRows(MergeRequest));
    return rows.find((row) => row.source_branch === branch && !isFork(row));
  }

  return {
    async repository() {
      const { path_with_namespace: name, default_branch: defaultBranch } = await readRepo();
      return { name, cloneUrl: `${await readPage()}.git`, defaultBranch };
    },

    gitCredential: () => Promise.resolve({ username: "oauth2", password: token }),

    async committer() {
      const { id, username, name, commit_email } = await api.json("/user", Self);
      return { name: name || username, email: commit_email || `${id}-${username}@users.noreply.${hostname}` };
    },

    async pullRequest(number) {
      const [row, url] = await Promise.all([
        api.json(`${path}/merge_requests/${number}`, MergeRequest),
        urlOf(number),
      ]);
      return {
        number,
        url,
        state: stateOf(row),
        head: { ref: row.source_branch, sha: row.sha, isFork: isFork(row) },
        base: { ref: row.target_branch },
        fetchRef: `refs/merge-requests/${number}/head`,
      };
    },

    discussion: (item) => readDiscussion(api, project, item),

    hasWrite: (actor) => hasWrite(api, { id: project }, actor),

    async openPullRequest({ head, base, title, body }) {
      const answer = await api.send(`${path}/merge_requests`, {
        method: "POST",
        body: {
          source_branch: head,
          target_branch: base,
          title: [...title].slice(0, LONGEST_TITLE).join(""),
          description: withoutQuickActions(body),
        },
      });
      const existing = answer.status === 409 ? await findOpen(head) : undefined;
      if (!existing && answer.status >= 300) throw refusalToOpen(answer);
      const { iid } = existing ?? answer.json(v.object({ iid: Id }));
      return { number: iid, url: await urlOf(iid) };
    },

    reference: ({ type, number }) => `${type === "issue" ? "#" : addresses.pullMark}${number}`,
    secrets: () => [token],
    [Symbol.asyncDispose]: () => Promise.resolve(),
  };
}

function refusalToOpen(answer: Answer): ForgeError {
  const failure = answer.failure();
  const complaints = v.safeParse(Complaints, answer.text);
  const cause = answer.status === 403
    ? "GITLAB_TOKEN needs the scope api, and its account the role Developer"
    : complaints.success && complaints.output.message.join(", ").slice(0, 200);
  return cause ? new ForgeError(`${failure.message}: ${cause}`, "never", answer.status) : failure;
}
