import * as v from "valibot";
import type { Actor } from "../../../gate/event.ts";
import type {
  CodeHost,
  Discussion,
  GitCredential,
  NewPullRequest,
  PullRequest,
  RepoName,
  Repository,
} from "../../code-host.ts";
import { once, pageOf } from "../../code-host-parts.ts";
import { ForgeError } from "../../forge.ts";
import type { Answer } from "../../http.ts";
import { readableRows } from "../../odd-rows.ts";
import { Id } from "../../payload.ts";
import { hasWrite } from "../access.ts";
import type { GitHubApi } from "../api.ts";
import { ownAccount } from "../identity.ts";
import { siteOf } from "../setup/site.ts";
import { readDiscussion } from "./discussion.ts";
import { GitTokens } from "./git-tokens.ts";

const Repo = v.object({ id: Id, full_name: v.string(), default_branch: v.string() });
const Numbered = v.object({ number: Id });
const Pull = v.object({
  state: v.picklist(["open", "closed"]),
  merged_at: v.nullish(v.string()),
  head: v.object({ ref: v.string(), sha: v.string(), repo: v.nullish(v.object({ id: Id })) }),
  base: v.object({ ref: v.string() }),
});
const Invalid = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    errors: readableRows(v.object({ message: v.optional(v.string()), field: v.optional(v.string()) })),
  }),
);

export class GitHubCodeHost implements CodeHost {
  #api: GitHubApi;
  #named: RepoName;
  #site: string;
  /** An App's, or the personal token. */
  #tokens: GitTokens | string;

  /** By id where that is known, since another repository may have taken over the name. */
  #repo = once(async () => {
    const { name, id } = this.#named;
    return (await (id ? this.#api.send(`/repositories/${id}`) : this.#api.repository(name))).json(Repo);
  });

  constructor(api: GitHubApi, repo: RepoName) {
    const { credential } = api;
    this.#api = api;
    this.#named = repo;
    this.#site = siteOf(api.url);
    this.#tokens = credential.source === "app"
      ? new GitTokens(api, credential.installationId)
      : credential.token;
  }

  async repository(): Promise<Repository> {
    const { full_name: name, default_branch: defaultBranch } = await this.#repo();
    return { name, cloneUrl: `${pageOf(this.#site, name)}.git`, defaultBranch };
  }

  async gitCredential(access: "read" | "write"): Promise<GitCredential> {
    const tokens = this.#tokens;
    const password = tokens instanceof GitTokens ? await tokens.mint(await this.#id(), access) : tokens;
    return { username: "x-access-token", password };
  }

  async committer(): Promise<{ name: string; email: string }> {
    const { id, login } = await ownAccount(this.#api);
    return { name: login, email: `${id}+${login}@users.noreply.${new URL(this.#site).hostname}` };
  }

  async pullRequest(number: number): Promise<PullRequest> {
    const id = await this.#id();
    const [{ state, merged_at, head, base }, url] = await Promise.all([
      this.#api.json(`/repositories/${id}/pulls/${number}`, Pull),
      this.#urlOf(number),
    ]);
    return {
      number,
      url,
      state: merged_at ? "merged" : state,
      head: { ref: head.ref, sha: head.sha, isFork: String(head.repo?.id) !== id },
      base,
      fetchRef: `refs/pull/${number}/head`,
    };
  }

  async discussion({ number }: { number: number }): Promise<Discussion> {
    // The job's name for the repository is nearly always still right, and trying it saves a round trip.
    const discussion = await readDiscussion(this.#api, this.#named, number) ??
      await readDiscussion(this.#api, { ...this.#named, name: (await this.#repo()).full_name }, number);
    if (discussion) return discussion;
    throw new ForgeError("GitHub does not show the repository", "missing");
  }

  async hasWrite(actor: Actor): Promise<boolean> {
    const repo = { host: this.#api.url.hostname, id: await this.#id(), name: this.#named.name };
    // Like a webhook, a job that is starting does not wait its turn behind polling.
    return await hasWrite(this.#api, { door: "webhook", repo }, actor);
  }

  async openPullRequest(pull: NewPullRequest): Promise<Pick<PullRequest, "number" | "url">> {
    const { id, full_name } = await this.#repo();
    const path = `/repositories/${id}/pulls`;
    const { title, body, head, base } = pull;
    const answer = await this.#api.send(path, { method: "POST", body: { title, body, head, base } });
    const query = new URLSearchParams({ state: "open", head: `${full_name.split("/")[0]}:${head}` });
    const [existing] = answer.status === 422
      ? await this.#api.json(`${path}?${query}`, readableRows(Numbered))
      : [];
    if (!existing && answer.status >= 300) throw refusalToOpen(answer);
    const { number } = existing ?? answer.json(Numbered);
    return { number, url: await this.#urlOf(number) };
  }

  reference({ number }: { number: number }): string {
    return `#${number}`;
  }

  secrets(): string[] {
    return [...this.#api.secrets, ...this.#tokens instanceof GitTokens ? this.#tokens.minted : []];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#tokens instanceof GitTokens) await this.#tokens.revokeAll();
  }

  async #id(): Promise<string> {
    return this.#named.id ?? String((await this.#repo()).id);
  }

  async #urlOf(number: number): Promise<string> {
    return `${pageOf(this.#site, (await this.#repo()).full_name)}/pull/${number}`;
  }
}

/** GitHub's own message is only "Validation Failed", or "Resource not accessible". */
function refusalToOpen(answer: Answer): ForgeError {
  const failure = answer.failure();
  const because = (cause: string): ForgeError =>
    new ForgeError(`${failure.message}: ${cause.slice(0, 200)}`, "never", answer.status);
  if (answer.status === 403 && /not accessible/.test(answer.message)) {
    return because("the credential needs the permission Pull requests: write");
  }
  const invalid = v.safeParse(Invalid, answer.text);
  const [first] = invalid.success ? invalid.output.errors : [];
  return first ? because(first.message ?? `its ${first.field} is invalid`) : failure;
}
