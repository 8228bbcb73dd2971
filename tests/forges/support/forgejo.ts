// The simulated Forgejo, behind the few verbs that the tests of every forge's webhooks share.
import { SimulatedForge } from "./forge.ts";
import { Forgejo as Server } from "./forgejo/mod.ts";

const TEXT = { title: "T", body: "B" };

/** Everything is done to one item, number 7. */
export class Forgejo extends SimulatedForge {
  name = "forgejo";
  server = new Server({ now: this.now, url: this.url });
  writer = this.server.writer;
  stranger = this.server.stranger;
  agent = this.server.agent;
  repo = this.server.createRepo("web");
  env = this.server.env;
  triggers = [
    this.rule({ type: "label", any: ["agent"], none: ["wip"] }, "fix"),
    this.rule({ type: "comment", phrase: "@agent" }, "reply"),
    this.rule({ type: "pull_request", action: ["label_updated"], any: ["audit"] }, "audit"),
    this.rule({ type: "pull_request", action: ["opened", "synchronized", "reopened"] }, "review"),
    this.rule({ type: "pull_request", action: ["closed"] }, "tidy"),
    this.rule({ type: "issue", action: ["closed"] }, "wrap"),
  ];

  constructor(url) {
    super(url);
    this.server.addHook(this.repo, { url: "https://postern.example/forgejo" });
    for (let i = 0; i < 6; i++) this.repo.openIssue();
  }

  get hooks() {
    return this.repo.hooks;
  }

  set hooks(hooks) {
    this.repo.hooks = hooks;
  }

  answer(url, headers, init) {
    return this.server.fetch(url, { ...init, headers });
  }

  sign({ id, event }, body) {
    return this.server.sign({ guid: id, event }, body);
  }

  pull() {
    return withId(this.repo.openPull(TEXT));
  }

  comment(body, { by } = {}) {
    const item = this.repo.items[6] ?? this.repo.openIssue(TEXT).item;
    return withId(item.comment(body, { by }));
  }
}

const withId = ({ guid, event, payload }) => ({ id: guid, event, payload });
