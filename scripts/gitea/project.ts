// What the stories share: people, a repository to act on, and a postern for it.
import { NO_GITHUB } from "../../tests/forges/support/forge.ts";
import { TRIGGERS } from "../../tests/forges/support/forgejo/scene.ts";
import { equal } from "../../tests/support/assert.ts";
import { nextSecond, Stage } from "../../tests/support/stage.ts";
import type { Gitea, User } from "./server.ts";

/** Those that docs/reference/forgejo.md asks for. */
const SCOPES = ["read:repository", "write:issue", "read:user", "read:organization"];
const SECRET = crypto.randomUUID();
/** Label changes within a second of each other count as one. */
const APART_MS = 2100;

export type People = Record<"owner" | "writer" | "stranger" | "agent", User> & { gitea: Gitea };

export const gather = async (gitea: Gitea): Promise<People> => ({
  gitea,
  owner: await gitea.addUser("owner", ["all"]),
  writer: await gitea.addUser("writer", ["all"]),
  stranger: await gitea.addUser("stranger", ["all"]),
  agent: await gitea.addUser("agent", SCOPES),
});

export const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, APART_MS));

/** A repository with a writer and some labels, whose administrator is the agent. */
export class Project {
  readonly name: string;
  readonly path: string;
  readonly labelIds: Record<string, number> = {};
  #people: People;
  #files = 0;

  constructor(people: People, name: string) {
    this.#people = people;
    this.name = name;
    this.path = `/repos/${name}`;
  }

  /** Of the user `owner`, or of an organisation of theirs. */
  static async create(people: People, fullName: string): Promise<Project> {
    const project = new Project(people, fullName);
    const { call } = people.owner;
    const [holder, name] = fullName.split("/");
    await call("POST", holder === "owner" ? "/user/repos" : `/orgs/${holder}/repos`, {
      name,
      auto_init: true,
    });
    await project.grant("writer", "write");
    await project.grant("agent", "admin");
    for (const name of ["agent", "audit", "bug", "wip"]) {
      project.labelIds[name] = (await call("POST", `${project.path}/labels`, { name, color: "#808080" })).id;
    }
    return project;
  }

  /** Where a postern for it runs. `doors` has the settings of those that it opens. */
  stage(doors: { webhook?: boolean; poll?: boolean }, triggers: object[] = TRIGGERS): Promise<Stage> {
    const env = {
      ...NO_GITHUB,
      FORGEJO_URL: this.#people.gitea.url,
      FORGEJO_TOKEN: this.#people.agent.token,
      FORGEJO_WEBHOOK_SECRET: doors.webhook ? SECRET : undefined,
      FORGEJO_POLL_REPOS: doors.poll ? this.name : undefined,
    };
    return Stage.start({ triggers, env });
  }

  addHook({ port }: Stage): Promise<{ id: number }> {
    return this.#people.owner.call("POST", `${this.path}/hooks`, {
      type: "gitea",
      active: true,
      events: ["issues", "pull_request"],
      config: { url: `http://127.0.0.1:${port}/forgejo`, content_type: "json", secret: SECRET },
    });
  }

  grant(login: string, permission: string): Promise<unknown> {
    return this.#people.owner.call("PUT", `${this.path}/collaborators/${login}`, { permission });
  }

  open(by: User, labels: string[] = [], more: object = {}): Promise<unknown> {
    const issue = { title: "An issue", body: "Its text", labels: this.#idsOf(labels), ...more };
    return by.call("POST", `${this.path}/issues`, issue);
  }

  change(by: User, number: number, changes: object): Promise<unknown> {
    return by.call("PATCH", `${this.path}/issues/${number}`, changes);
  }

  label(number: number, ...labels: string[]): Promise<unknown> {
    return this.#relabel("POST", number, labels);
  }

  setLabels(number: number, ...labels: string[]): Promise<unknown> {
    return this.#relabel("PUT", number, labels);
  }

  unlabel(number: number, label: string): Promise<unknown> {
    return this.#people.writer.call("DELETE", `${this.path}/issues/${number}/labels/${this.labelIds[label]}`);
  }

  comment(by: User, number: number, body: string = "@agent please"): Promise<{ id: number }> {
    return by.call("POST", `${this.path}/issues/${number}/comments`, { body });
  }

  /** Adds a file, called 1, 2 and so on. `where` has a `branch` or a `new_branch`. Gives the commit. */
  async commit(by: User, where: object, repo: string = this.path): Promise<string> {
    const file = { content: btoa("One line\n"), ...where };
    const path = `${repo}/contents/${++this.#files}`;
    return (await by.call<{ commit: { sha: string } }>("POST", path, file)).commit.sha;
  }

  /** Gives the path of the stranger's fork. */
  async fork(): Promise<string> {
    await this.#people.stranger.call("POST", `${this.path}/forks`, {});
    return `/repos/stranger/${this.name.split("/")[1]}`;
  }

  openPull(by: User, head: string, title: string = "A pull request"): Promise<unknown> {
    return by.call("POST", `${this.path}/pulls`, { title, head, base: "main" });
  }

  #idsOf(labels: string[]): number[] {
    return labels.map((name) => this.labelIds[name]);
  }

  #relabel(method: string, number: number, labels: string[]): Promise<unknown> {
    const body = { labels: this.#idsOf(labels) };
    return this.#people.writer.call(method, `${this.path}/issues/${number}/labels`, body);
  }
}

/** Does `act`, and expects `outcomes` of what follows: a job's flow, or the reason for none. */
export type Check = (story: string, outcomes: string[], act: () => Promise<unknown>) => Promise<void>;

export interface LogLine {
  delivery?: string;
  flow?: string;
  reason?: string;
  event?: string;
}

export const decisionsIn = (lines: LogLine[]): LogLine[] => lines.filter(({ delivery }) => delivery);

export function expectOutcomes(story: string, outcomes: string[], lines: LogLine[]): void {
  const found = lines.map(({ flow, reason, event }) => reason ?? flow ?? event).sort();
  const details = lines.map((line) => JSON.stringify(line)).join("\n");
  equal(found, outcomes.toSorted(), `${story}: expected ${outcomes}, got\n${details}`);
  console.log(`ok  ${story}: ${outcomes.join(", ") || "nothing"}`);
}

/** Starts polling. Each check then ends with one `postern poll --once`. */
export async function checkByPolling(stage: Stage): Promise<Check> {
  await stage.arm();
  return async (story, outcomes, act) => {
    await act();
    await pause();
    const { code, output, lines } = await stage.run(["poll", "--once"]);
    equal(code, 0, output);
    expectOutcomes(story, outcomes, decisionsIn(lines));
    await nextSecond();
  };
}
