import { GitLab as Model } from "./gitlab/mod.ts";
import { SimulatedForge } from "./forge.ts";

/** Gives the same commits in every run. */
function seeded(state = 1) {
  return () => (state = state * 48271 % 2147483647) / 2147483647;
}

/** The simulated GitLab with one project, the issue #7 and the merge request !7, and a postern to go with it. */
export class GitLab extends SimulatedForge {
  name = "gitlab";
  model = new Model({ url: this.url, now: () => this.rig?.clock.real() ?? Date.now(), random: seeded() });
  writer = this.model.writer;
  reporter = this.model.triager;
  stranger = this.model.stranger;
  agent = this.model.agent;
  repo = this.model.createRepo("acme/apps/web");
  env = this.model.env;
  triggers = [
    this.rule({ type: "label", any: ["agent"], none: ["wip"] }, "fix"),
    this.rule({ type: "comment", phrase: "@agent" }, "reply"),
    this.rule({ type: "pull_request", action: ["open", "update"], any: ["audit"] }, "audit"),
    this.rule({ type: "pull_request", action: ["open", "update", "reopen"], none: ["wip"] }, "review"),
    this.rule({ type: "pull_request", action: ["approved"] }, "land"),
    this.rule({ type: "pull_request", action: ["close"] }, "tidy"),
    this.rule({ type: "issue", action: ["close"] }, "wrap"),
  ];

  constructor(url) {
    super(url);
    this.hooks = [{
      id: 1,
      url: "https://postern.example/gitlab",
      signing_token: "set",
      issues_events: true,
      confidential_issues_events: true,
      note_events: true,
      confidential_note_events: true,
      merge_requests_events: true,
    }];
    this.model.ago(this.model.now() - Date.parse("2026-01-01"), () => {
      for (let number = 1; number <= 7; number++) {
        this.issue = this.repo.openIssue({ title: "T", body: "B", by: this.stranger }).item;
        this.pull = this.repo.openPull({ title: "T", body: "B", branch: "topic" }).item;
      }
    });
  }

  get hooks() {
    return this.repo.hooks;
  }

  set hooks(hooks) {
    this.repo.hooks = hooks;
  }

  /** A postern that also polls the project, after its first cycle. */
  async startPolling({ env, ...options } = {}) {
    const rig = await this.start({ ...options, env: { GITLAB_POLL_REPOS: this.repo.fullName, ...env } });
    await rig.poll();
    return rig;
  }

  answer(url, headers, init) {
    return this.model.fetch(url, { ...init, headers });
  }

  sign(delivery, body) {
    return this.model.sign({ ...delivery, guid: delivery.id ?? delivery.guid }, body);
  }

  comment(body, options) {
    const delivery = this.issue.comment(body, options);
    return { ...delivery, id: delivery.guid };
  }
}
