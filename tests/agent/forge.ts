// A simulated forge with real git behind it, and real `postern` and `postern-work` processes in front.
//
//   await using forge = await Forge.start("gitlab", { rules: [[{ type: "label", any: ["agent"] }, "fix"]] });
//   await forge.serve();
//   forge.work(["--agent", "sh", "--", "-c", "echo hi > a.txt; echo Add a"]);
//   await forge.deliver(forge.repo.openIssue().item.label("agent"));
//   const pull = await until(() => forge.pulls[0]);
//   equal(forge.file(pull.branch, "a.txt"), "hi");
//
// While postern serves, whatever a push or a call to the API causes is sent to it as a webhook.
// A stranger's comment counts as seen by an approver only if it is a second older: use `server.ago(ms, …)`.
import { Face } from "../contract/face.ts";
import { WORK_FROM_SOURCE } from "../jobs/support.ts";
import { accountOf, canPush, canSee, isGranted } from "../support/github/credentials.ts";
import { loadSchema } from "../support/github/mod.ts";
import { Stage } from "../support/stage.ts";
import { GitServer } from "./git-server.ts";

const NO_GITHUB = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };
const LABEL_RULE = [{ type: "label", any: ["agent"] }, "fix"];

/** What an App needs to run agents. Pass `{ app: { …these, workflows: "write" } }` for more, or less. */
export const AGENT_PERMISSIONS = {
  metadata: "read",
  contents: "write",
  issues: "write",
  pull_requests: "write",
};

export class Forge {
  /** Every webhook that was sent to postern, as `{ delivery, status }`. A status of 0 is no answer. */
  sent = [];
  git = new GitServer({
    accepts: (_, password, name, access) => !!this.#accountFor(password, name, access),
    onPush: (...push) => this.#pushed(...push),
  });
  #repos = new Map();
  #linkedPulls = new WeakSet();
  #isServing = false;
  #sending = Promise.resolve();
  #stop = new AbortController();
  #listener = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request) => this.#answer(request),
  );

  /**
   * `rules` are `[on, flow, run]` in GitHub's words, and `files` are the first commit of acme/web. On GitHub,
   * `app` (true, or its permissions) makes the credential an App's. `server` has the simulator's options, and
   * the rest, such as `store` and `env`, are the stage's.
   */
  static async start(name, { rules = [LABEL_RULE], files, app, server, env, ...options } = {}) {
    const forge = new Forge();
    const url = `http://127.0.0.1:${forge.#listener.addr.port}`;
    const face = new Face(name, { url, ...app && { app: true }, ...server });
    Object.assign(forge, { name, url, face, server: face.server });
    if (name === "github") await loadSchema();
    forge.repo = forge.createRepo("acme/web", files);
    forge.stage = await Stage.start({
      ...options,
      triggers: rules.map((rule) => face.rule(...rule)),
      env: { ...NO_GITHUB, ...face.settings(), ...app && forge.#appSettings(app), ...env },
    });
    return forge;
  }

  /** Those of acme/web, oldest first. */
  get pulls() {
    return this.repo.items.filter((item) => item.isPull);
  }

  /** A repository in both the simulator and git, with `files` on `main`. */
  createRepo(name, files) {
    const repo = this.server.createRepo(name);
    const git = (...args) => this.git.git(name, ...args);
    this.git.create(name, files);
    git("config", "receive.hideRefs", this.#pullRefs);
    const tip = (branch) => this.#refs(name, "refs/heads").get(`refs/heads/${branch}`);
    repo.git = {
      tip,
      contains: (base, head) => git("rev-list", "--count", `${tip(base)}..${tip(head)}`) === "0",
      diff: (from, to) =>
        git("diff", "--name-only", from, to).split("\n").filter(Boolean)
          .map((path) => ({ path, diff: git("diff", from, to, "--", path).replace(/^[^]*?\n(?=@@)/, "") })),
    };
    this.#repos.set(name, repo);
    return repo;
  }

  /** Starts `postern serve`, or another command that takes webhooks. */
  async serve(args = ["serve"], options = undefined) {
    const postern = await this.stage.serve(args, options);
    this.#isServing = true;
    return postern;
  }

  /** Starts `postern-work` with these arguments. */
  work(args, options = undefined) {
    const { stage } = this;
    const postern = stage.command;
    stage.command = WORK_FROM_SOURCE;
    try {
      return stage.spawn(args, options);
    } finally {
      stage.command = postern;
    }
  }

  /** Sends the webhooks of these acts, after all that are under way. With no act, it only waits for those. */
  deliver(...acts) {
    const deliveries = acts.flatMap((act) => act ? this.face.deliveriesOf(act) : []);
    return this.#sending = this.#sending.then(async () => {
      for (const delivery of deliveries) {
        this.sent.push({ delivery, status: await this.face.post(delivery, this.stage.port).catch(() => 0) });
      }
    });
  }

  /** A file of acme/web at a branch or a commit, trimmed. */
  file(revision, path) {
    return this.git.git("acme/web", "show", `${revision}:${path}`);
  }

  /** The names of acme/web's branches. */
  branches() {
    return [...this.#refs("acme/web", "refs/heads").keys()].map((ref) => ref.slice("refs/heads/".length));
  }

  /**
   * Opens a pull request in acme/web with one real commit for each of `commits`, and gives the act, whose
   * `item` it is. With `fork: true`, the repository has those commits only under the pull request's ref.
   */
  openPull({ commits = [{ "change.txt": "A change\n" }], base = "main", ...options } = {}) {
    const { branch = `topic-${this.pulls.length + 1}`, fork } = options;
    const by = options.by ?? (fork ? this.server.stranger : this.server.writer);
    const git = (...args) => this.git.git("acme/web", ...args);
    const ref = fork ? "refs/fork" : `refs/heads/${branch}`;
    const baseSha = this.repo.git.tip(base);
    git("update-ref", ref, baseSha);
    const sha = commits.map((files) => this.git.commit("acme/web", ref, files)).at(-1);
    const opened = this.repo.openPull({ ...options, by, branch, base, sha });
    opened.item.baseSha = baseSha;
    this.#linkPulls();
    if (fork) git("update-ref", "-d", ref);
    return opened;
  }

  /** Somebody adds a commit to a pull request of acme/web. Gives the act. */
  push(pull, files, { by = pull.author } = {}) {
    const ref = pull.headRepo === pull.repo ? pull.branch : this.refOf(pull);
    const sha = this.git.commit("acme/web", ref, files);
    this.git.git("acme/web", "update-ref", this.refOf(pull), sha);
    return pull.push({ by, sha });
  }

  /** Merges with a merge commit, deletes the branch unless told to keep it, and gives the act. */
  merge(pull, { keepsBranch = false, ...options } = {}) {
    const git = (...args) => this.git.git("acme/web", ...args);
    const [base, head] = [`refs/heads/${pull.base}`, this.refOf(pull)];
    const tree = git("merge-tree", "--write-tree", base, head);
    git("update-ref", base, git("commit-tree", tree, "-p", base, "-p", head, "-m", `Merge ${pull.branch}`));
    const merged = pull.merge(options);
    if (!keepsBranch && pull.headRepo === pull.repo) {
      git("update-ref", "-d", `refs/heads/${pull.branch}`);
      pull.isBranchGone = true;
    }
    return merged;
  }

  /** Opens a review thread on `{ path, line, side, body }`. Gives the act, with `reply(body, { by })` and `resolve()`. */
  openThread(pull, { by = this.server.writer, ...comment }) {
    const hunk = this.repo.git.diff(pull.baseSha, pull.state.sha).find(({ path }) => path === comment.path)
      ?.diff;
    const act = pull.review({ by, comments: [{ hunk, ...comment }] });
    const first = act.comment ?? act.review.lines?.[0] ?? act.review.comments[0];
    const reply = {
      github: (body, options) => first.reply(body, options),
      gitlab: (body, options) => pull.comment(body, { ...options, position: first.position, replyTo: first }),
      forgejo: (body, options) => act.review.reply(body, options),
    }[this.name];
    return Object.assign(act, { reply, resolve: () => first.resolved = true });
  }

  /** Such as `refs/pull/7/head`. */
  refOf(pull) {
    return `${this.#pullRefs}/${pull.number}/head`;
  }

  async [Symbol.asyncDispose]() {
    await this.stage[Symbol.asyncDispose]();
    this.#stop.abort();
    await Promise.all([this.#listener.shutdown(), this.#sending]);
    await this.git[Symbol.asyncDispose]();
  }

  get #pullRefs() {
    return this.name === "gitlab" ? "refs/merge-requests" : "refs/pull";
  }

  #refs(name, prefix) {
    const lines = this.git.git(name, "for-each-ref", "--format=%(refname) %(objectname)", prefix);
    return new Map(lines.split("\n").filter(Boolean).map((line) => line.split(" ")));
  }

  #appSettings(permissions) {
    const { app } = this.server;
    app.permissions = permissions === true ? { ...AGENT_PERMISSIONS } : permissions;
    return {
      GITHUB_PAT: undefined,
      GITHUB_APP_ID: String(app.id),
      GITHUB_APP_INSTALLATION_ID: String(app.installation.id),
      GITHUB_APP_PRIVATE_KEY: app.privateKey,
    };
  }

  async #answer(request) {
    const fromGit = this.git.handle(request);
    if (fromGit) return await fromGit;
    const { url, method, headers } = request;
    const init = { method, headers, body: await request.text(), signal: this.#stop.signal };
    const response = await this.server.fetch(url, init).catch((error) =>
      new Response(String(error), { status: 502 })
    );
    if (method === "POST" && /\/(pulls|merge_requests)$/.test(url)) this.#linkPulls();
    this.#sendCaused();
    return response;
  }

  #sendCaused() {
    if (this.#isServing) this.deliver(...this.server.caused.splice(0));
  }

  /** Gives each new pull request its ref, unless it was opened without real commits. */
  #linkPulls() {
    for (const [name, repo] of this.#repos) {
      for (const pull of repo.items.filter((item) => item.isPull && !this.#linkedPulls.has(item))) {
        this.#linkedPulls.add(pull);
        if (![...this.#refs(name, "refs").values()].includes(pull.state.sha)) continue;
        this.git.git(name, "update-ref", this.refOf(pull), pull.state.sha);
        pull.baseSha = this.git.git(name, "merge-base", pull.base, pull.state.sha);
      }
    }
  }

  /** Whose password it is, if it allows this. Every repository's git takes a credential, as a private one does. */
  #accountFor(password, name, access) {
    const { server } = this;
    const repo = this.#repos.get(name);
    if (!repo) return undefined;
    if (this.name !== "github") {
      return password === server.token && (access === "read" || repo.canWrite(server.agent)) && server.agent;
    }
    try {
      const [caller, view] = [server.credentials.identify(password, "token"), server.snapshot()];
      const reaches = (access === "write" || caller.installation ? canPush : canSee)(caller, repo, view);
      return reaches && isGranted(caller, view, "contents", access) && accountOf(caller, view);
    } catch { /* The token is unknown, or revoked. */ }
  }

  #pushed(name, branch, before, sha, _username, password) {
    const repo = this.#repos.get(name);
    const by = this.#accountFor(password, name, "write");
    for (const pull of repo.items) {
      if (!pull.isPull || !pull.state.open || pull.headRepo !== repo || pull.branch !== branch) continue;
      const force = !/^0+$/.test(before) &&
        this.git.git(name, "rev-list", "--count", `${sha}..${before}`) !== "0";
      this.git.git(name, "update-ref", this.refOf(pull), sha);
      this.server.caused.push(pull.push({ by, sha, force }));
    }
    this.#sendCaused();
  }
}
