// Teaches a simulated forge checks. `ci.checksOn(sha)` gives a commit's, as `[{ name, state, log }]`.
//
// A state is `running`, `passed`, `failed`, `cancelled`, `skipped` or `unapproved`. A check is a job of the forge's
// own CI, unless it has `from: "status"` (a commit status) or, on GitHub, `from: "app"` (another App's check run).
const json = (body, status = 200, headers = {}) => Response.json(body, { status, headers });
const NOT_FOUND = () => json({ message: "Not Found" }, 404);

export class Ci {
  checksOn = () => [];
  /** The path of every request about checks, and the headers of every request to the storage of logs. */
  asked = [];
  downloads = [];
  /** As for a fine-grained token. */
  refusesCheckRuns = false;
  #rows = [];
  #storage = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url, headers }) => {
    this.downloads.push(Object.fromEntries(headers));
    return this.logOf(new URL(url).pathname.slice(1));
  });
  storageUrl = `http://127.0.0.1:${this.#storage.addr.port}`;

  constructor(name, server) {
    const routes = ROUTES[name](this);
    this.answer = ({ url, headers }) => {
      for (const [pattern, answer] of routes) {
        const [found, part] = pattern.exec(url.pathname) ?? [];
        if (!found) continue;
        this.asked.push(url.pathname);
        const credential = headers.get("authorization") ?? headers.get("private-token");
        return credential ? answer(part, url.searchParams) : json({ message: "Unauthorized" }, 401);
      }
    };
    server.intercept = this.answer;
  }

  /** The checks of a commit, each with an id that stays. */
  on(sha, from = undefined) {
    return this.checksOn(sha).map((check) => {
      const known = this.#rows.findIndex((row) => row.sha === sha && row.name === check.name);
      const index = known < 0 ? this.#rows.length : known;
      return this.#rows[index] = { from: "job", ...check, sha, id: index + 1 };
    }).filter((check) => !from || check.from === from);
  }

  row(id) {
    return this.#rows[id - 1];
  }

  logOf(id) {
    const { log } = this.row(id);
    return log === undefined ? NOT_FOUND() : new Response(log);
  }

  [Symbol.asyncDispose]() {
    return this.#storage.shutdown();
  }
}

const GITHUB = {
  passed: "success",
  failed: "failure",
  cancelled: "cancelled",
  skipped: "skipped",
  unapproved: "action_required",
};
const GITLAB = {
  running: "running",
  passed: "success",
  failed: "failed",
  cancelled: "canceled",
  skipped: "skipped",
  unapproved: "manual",
};
/** As Gitea's Actions words them. */
const GITEA = {
  running: ["pending", "Has started running"],
  passed: ["success", "Successful in 3s"],
  failed: ["failure", "Failing after 3s"],
  cancelled: ["failure", "Has been cancelled"],
  skipped: ["success", "Has been skipped"],
  unapproved: ["pending", "Blocked by required conditions"],
};

const ROUTES = {
  /** Each job has a workflow called CI to itself. */
  github(ci) {
    const run = ({ id, name, state }) => (
      {
        id,
        name,
        status: state === "running" ? "in_progress" : "completed",
        conclusion: GITHUB[state] ?? null,
      }
    );
    const workflow = (check) => ({ ...run(check), name: "CI", workflow_id: check.id, event: "pull_request" });
    const checkRun = (check) => ({
      ...run(check),
      html_url: `/acme/web/${check.from === "job" ? `actions/runs/${check.id}/job` : "runs"}/${check.id}`,
      output: { title: null, summary: check.from === "app" ? check.log : null, text: null },
    });
    const status = ({ name, state, log }) => ({
      context: name,
      state: GITHUB[state] ?? "pending",
      description: log,
    });
    return [
      [
        /\/actions\/runs$/,
        (_, query) => json({ workflow_runs: ci.on(query.get("head_sha"), "job").map(workflow) }),
      ],
      [/\/actions\/runs\/(\d+)\/jobs$/, (id) => json({ jobs: [run(ci.row(id))] })],
      [/\/actions\/jobs\/(\d+)\/logs$/, (id) => Response.redirect(`${ci.storageUrl}/${id}`, 302)],
      [
        /\/commits\/(\w+)\/status$/,
        (sha) => json({ state: "pending", statuses: ci.on(sha, "status").map(status) }),
      ],
      [
        /\/commits\/(\w+)\/check-runs$/,
        (sha) =>
          ci.refusesCheckRuns
            ? json({ message: "Resource not accessible by personal access token" }, 403)
            : json({ check_runs: ci.on(sha).filter(({ from }) => from !== "status").map(checkRun) }),
      ],
    ];
  },

  /** A commit's jobs are one pipeline, and its statuses another. */
  gitlab(ci) {
    const job = ({ id, name, state, log, mayFail = false, from }) => (
      {
        id,
        name,
        status: GITLAB[state],
        allow_failure: mayFail,
        description: from === "status" ? log : undefined,
      }
    );
    const pipelines = (sha) =>
      ["job", "status"].flatMap((from) => {
        const checks = ci.on(sha, from).filter(({ mayFail }) => !mayFail);
        const state = ["running", "failed", "cancelled", "unapproved", "passed", "skipped"]
          .find((state) => checks.some((check) => check.state === state));
        const source = from === "job" ? "push" : "external";
        return state ? { id: checks[0].id, sha, ref: "topic", source, status: GITLAB[state] } : [];
      });
    const inPipeline = (id, from) => ci.row(id).from === from ? ci.on(ci.row(id).sha, from).map(job) : [];
    return [
      [/\/pipelines$/, (_, query) => json(pipelines(query.get("sha")))],
      [/\/pipelines\/(\d+)\/jobs$/, (id) => json(inPipeline(id, "job"))],
      [/\/pipelines\/(\d+)\/bridges$/, () => json([])],
      [/\/commits\/(\w+)\/statuses$/, (_, query) => json(inPipeline(query.get("pipeline_id"), "status"))],
      [/\/jobs\/(\d+)\/trace$/, (id) => ci.logOf(id)],
    ];
  },

  /** It lists every status that a commit has had, newest first. Each job is a run to itself. */
  forgejo(ci) {
    const page = ({ id }) => `/acme/web/actions/runs/${id + 100}`;
    const statuses = (check) => {
      const [status, words] = GITEA[check.state];
      const isJob = check.from === "job";
      const row = { context: check.name, target_url: isJob ? `${page(check)}/jobs/0` : "" };
      return [
        { ...row, id: 2 * check.id, status, description: isJob ? words : check.log },
        { ...row, id: 2 * check.id - 1, status: "pending", description: "Waiting to run" },
      ];
    };
    return [
      [/\/commits\/(\w+)\/statuses$/, (sha, query) => {
        const [rows, number] = [ci.on(sha).flatMap(statuses), Number(query.get("page") ?? 1)];
        return json(rows.slice(50 * (number - 1), 50 * number), 200, { "x-total-count": rows.length });
      }],
      [
        /\/actions\/runs$/,
        (_, query) =>
          json({
            workflow_runs: ci.on(query.get("head_sha"), "job").map((job) => ({
              id: job.id,
              html_url: page(job),
            })),
          }),
      ],
      [
        /\/actions\/runs\/(\d+)\/jobs$/,
        (id) => json({ jobs: [{ id: Number(id), html_url: `${page(ci.row(id))}/jobs/0` }] }),
      ],
      [/\/actions\/jobs\/(\d+)\/logs$/, (id) => ci.logOf(id)],
    ];
  },
};
