// Payloads and answers follow Microsoft's "Service hooks events" and its REST reference.
import { json, SimulatedForge } from "./forge.ts";

const SECRET = btoa("postern:password");
const TOKEN = "azure-token";
const guid = (digit) => `${digit.repeat(8)}-0000-4000-8000-000000000000`;
const person = (digit, name) => ({ id: guid(digit), displayName: name, uniqueName: `${name}@example.com` });
const property = ($value) => ({ $type: "System.String", $value });

export const PROJECT = { id: guid("a"), name: "Acme Shop" };
export const WEB = { id: guid("b"), name: "web", project: PROJECT };
export const API = { id: guid("c"), name: "api", project: PROJECT };

/** Of a process that has a last state of its own. */
const STATES = [{ name: "New", category: "Proposed" }, { name: "Shipped", category: "Completed" }];

export class Azure extends SimulatedForge {
  name = "azure";
  writer = person("1", "writer");
  /** A member of the project's Readers. */
  stranger = person("2", "reader");
  agent = person("3", "agent");
  colleague = person("4", "colleague");
  /** Effective permissions by repository and address; 2 is Read and 4 is Contribute. */
  permissions = {
    [WEB.id]: Object.fromEntries(
      [this.writer, this.agent, this.colleague].map(({ uniqueName }) => [uniqueName, { effectiveAllow: 6 }]),
    ),
    [API.id]: {},
  };
  hooks = ["created", "updated", "commented"].map((action) => `workitem.${action}`)
    .concat("git.pullrequest.created", "git.pullrequest.updated", "ms.vss-code.git-pullrequest-comment-event")
    .map((eventType) => ({
      eventType,
      status: "enabled",
      consumerInputs: { url: "https://postern.example/azure" },
    }));
  env = {
    AZURE_ORG_URL: `${this.url}/acme/`,
    AZURE_TOKEN: TOKEN,
    AZURE_WEBHOOK_MODE: "basic",
    AZURE_WEBHOOK_SECRET: SECRET,
  };
  triggers = [
    this.rule({ type: "label", any: ["agent"], none: ["wip"] }, "fix", { repository: "web" }),
    this.rule({ type: "comment", phrase: "@agent" }, "reply", { repository: "web" }),
    this.rule({ type: "pull_request", action: ["created", "updated"] }, "review"),
  ];
  /** Of work item 7. */
  revisions = [];
  /** The work item's comments that were written through the API. */
  comments = [];
  /** Such as `99 like`, for the work item's comments, and `3/1 like` for the pull request's. */
  reactions = new Set();
  teams = { Deployers: [this.writer, this.stranger] };
  mayWrite = true;
  iterations = [];
  threads = [];

  answer({ pathname, searchParams: query }, headers, { method = "GET", body } = {}) {
    if (headers.get("authorization") !== `Basic ${btoa(`:${TOKEN}`)}`) {
      return new Response(null, { status: 401 });
    }
    if (!query.has("api-version")) return json({ message: "No api-version was supplied" }, 400);
    const list = (value) => json({ count: value.length, value });
    const path = pathname.replace(/^\/acme(\/[\da-f-]{36}|\/Acme%20Shop)?\/_apis/i, "");
    const last = path.split("/").at(-1);
    if (method !== "GET") return this.#write(`${method} ${path}`, body && JSON.parse(body));
    if (path === "/connectionData") {
      return json({
        authenticatedUser: { id: this.agent.id, properties: { Account: property("agent@example.com") } },
      });
    }
    if (path === "/identities") {
      const people = [this.writer, this.stranger, this.agent, this.colleague];
      const found = people.find(({ id }) => id === query.get("identityIds"));
      const descriptor = `Microsoft.IdentityModel.Claims.ClaimsIdentity;${guid("d")}\\${found?.uniqueName}`;
      return list([found ? { id: found.id, descriptor, isActive: true } : null]);
    }
    if (path === "/accesscontrollists/2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87") {
      const [token, descriptor] = [query.get("token"), query.get("descriptors")];
      const granted = this.permissions[token.replace(`repoV2/${PROJECT.id}/`, "")][descriptor.split("\\")[1]];
      const entry = { descriptor, allow: 0, deny: 0, extendedInfo: granted ?? { effectiveAllow: 2 } };
      return list([{ inheritPermissions: true, token, acesDictionary: { [descriptor]: entry } }]);
    }
    if (path === "/git/repositories") return list([WEB, API]);
    if (path === "/hooks/subscriptions") return list(this.hooks);
    if (path === "/wit/fields/System.Tags") return json({ name: "Tags" });
    if (path === "/wit/workItems/7" && this.workItem) return json(this.workItem);
    if (path === "/wit/workitemtypes/User%20Story/states") return list(STATES);
    if (path === `/git/repositories/${WEB.id}/pullRequests/7` && this.pull) return json(this.pull);
    if (path === "/wit/workItems/7/comments") return json({ comments: this.comments.toReversed() });
    if (path === "/wit/workItems/7/revisions") return list(this.revisions);
    if (path.startsWith("/wit/workItems/7/revisions/")) {
      // The `Authorized` fields come only when all are asked for.
      const { fields, ...revision } = this.revisions[last - 1];
      const shown = Object.entries(fields).filter(([name]) =>
        query.has("$expand") || !/Authorized/.test(name)
      );
      return json({ ...revision, fields: Object.fromEntries(shown) });
    }
    const team = this.teams[/^\/projects\/[^/]+\/teams\/(.+)\/members$/.exec(path)?.[1]];
    if (team) return list(team.map((identity) => ({ identity })));
    if (path.startsWith(`/git/repositories/${WEB.id}/pullRequests/7/`)) return list(this[last]);
    const repository = [WEB, API].find(({ name }) => path === `/git/repositories/${name}`);
    return repository
      ? json(repository)
      : json({ message: "TF401019: The Git repository does not exist" }, 404);
  }

  sign() {
    return { authorization: `Basic ${SECRET}`, "content-type": "application/json; charset=utf-8" };
  }

  /** `as` is the name that somebody who may bypass rules puts on the change. */
  create(tags, { fields, ...who } = {}) {
    return this.#delivery("workitem.created", this.#revise(who, { "System.Tags": tags, ...fields }));
  }

  retag(oldValue, newValue, who) {
    return this.revise({ "System.Tags": { oldValue, newValue } }, who);
  }

  assign({ displayName, uniqueName }, who) {
    return this.revise({ "System.AssignedTo": { newValue: `${displayName} <${uniqueName}>` } }, who);
  }

  revise(fields, who = {}) {
    const values = Object.entries(fields).map(([name, { newValue }]) => [name, newValue]);
    const revision = this.#revise(who, Object.fromEntries(values));
    const { rev } = revision;
    const revisedBy = who.as ?? who.by ?? this.writer;
    return this.#delivery("workitem.updated", { id: rev, workItemId: 7, rev, revisedBy, fields, revision });
  }

  /** A later `version` is an edit of the comment with this `id`. */
  comment(html, { id = 99 + this.revisions.length, version = 1, ...who } = {}) {
    const fields = { "System.History": `<div>${html}</div>` };
    return this.#delivery("workitem.commented", this.#revise(who, fields, { commentId: id, version }));
  }

  open({ by = this.writer, ...fields } = {}) {
    this.pull = {
      repository: WEB,
      pullRequestId: 7,
      status: "active",
      createdBy: by,
      creationDate: this.#time(),
      title: "T",
      description: "B",
      sourceRefName: "refs/heads/topic",
      targetRefName: "refs/heads/main",
      ...fields,
    };
    this.#iterate("0".repeat(40));
    return this.#delivery("git.pullrequest.created", { ...this.pull });
  }

  push(sha, { by = this.writer } = {}) {
    this.#iterate(sha);
    this.threads.push({ id: this.threads.length + 1, properties: null, identities: null });
    const properties = { RefNewCommitsCount: 1, RefNewHeadCommit: sha, RefUpdatedByIdentity: "1" };
    return this.#record("RefUpdate", properties, [by]);
  }

  publish({ by = this.writer } = {}) {
    this.pull.isDraft = false;
    return this.#record("IsDraftUpdate", { IsDraftNowSet: "0", IsDraftUpdatedByIdentity: "1" }, [by]);
  }

  /** The thread counts them all, and names the first `named`. */
  addReviewers(reviewers, { by = this.writer, named = reviewers.length } = {}) {
    this.pull.reviewers = [...new Set([...this.pull.reviewers ?? [], ...reviewers])];
    const shown = reviewers.slice(0, named);
    const properties = {
      ReviewersUpdatedNumAdded: reviewers.length,
      ...named && { ReviewersUpdatedAddedIdentity: shown.map((_, i) => i + 2).join() },
      ReviewersUpdatedByIdentity: "1",
    };
    return this.#record("ReviewersUpdate", properties, [by, ...shown]);
  }

  abandon({ by = this.writer } = {}) {
    Object.assign(this.pull, { status: "abandoned", closedDate: this.#time() });
    return this.#record("StatusUpdate", { Status: "Abandoned", StatusUpdatedByIdentity: "1" }, [by]);
  }

  /** Such as a vote. Nothing in the payload tells it from a push. */
  update(changes) {
    return this.#delivery("git.pullrequest.updated", { ...this.pull, ...changes });
  }

  pullComment(content, { by = this.writer, ...fields } = {}) {
    const dates = { publishedDate: this.#time(), lastContentUpdatedDate: this.#time() };
    const _links = { threads: { href: `${this.url}/pullRequests/7/threads/${this.threads.length + 1}` } };
    const comment = { id: 1, author: by, content, commentType: "text", _links, ...dates, ...fields };
    this.threads.push({ id: this.threads.length + 1, comments: [comment] });
    return this.#delivery("ms.vss-code.git-pullrequest-comment-event", { comment, pullRequest: this.pull });
  }

  #iterate(commitId) {
    this.iterations.push({ createdDate: this.#time(), sourceRefCommit: { commitId } });
    this.pull = { ...this.pull, lastMergeSourceCommit: { commitId } };
  }

  /** A thread of Azure's own, and the update that it records. */
  #record(type, values, people) {
    const entries = Object.entries({ ThreadType: type, ...values });
    this.threads.push({
      id: this.threads.length + 1,
      publishedDate: this.#time(),
      properties: Object.fromEntries(entries.map(([name, value]) => [`CodeReview${name}`, property(value)])),
      identities: Object.fromEntries(people.map((person, i) => [i + 1, person])),
    });
    return this.update();
  }

  /** The API names people by id, and a delivery by a text. */
  #revise({ by = this.writer, as = by }, fields, commentVersionRef) {
    const rev = this.revisions.length + 1;
    const dates = { "System.ChangedDate": this.#time(), "System.AuthorizedDate": this.#time() };
    const people = { "System.ChangedBy": as, "System.AuthorizedAs": by };
    this.revisions.push({ id: 7, rev, fields: { ...dates, ...people }, commentVersionRef });
    const revision = {
      id: 7,
      rev,
      fields: {
        "System.TeamProject": PROJECT.name,
        "System.Title": "T",
        "System.Description": "B",
        "System.CreatedBy": "writer <writer@example.com>",
        "System.ChangedBy": `${as.displayName} <${as.uniqueName}>`,
        ...dates,
        ...fields,
      },
      commentVersionRef,
    };
    const before = this.workItem?.fields ?? { "System.State": "New", "System.WorkItemType": "User Story" };
    const now = {
      ...revision.fields,
      ...before,
      ...dates,
      ...people,
      ...fields,
      "System.CreatedBy": this.writer,
    };
    this.workItem = { id: 7, rev, fields: now };
    return revision;
  }

  #write(line, body) {
    if (!this.mayWrite) return new Response(null, { status: 401 });
    const [, method, rest] = /^(\w+) .*?\/7\/(.*)/.exec(line);
    const [list, id, ...more] = rest.split("/");
    if (more[0] === "reactions") this.reactions[method === "PUT" ? "add" : "delete"](`${id} ${more[1]}`);
    else if (more[2] === "likes") this.reactions.add(`${id}/${more[1]} like`);
    else if (list === "comments") {
      const text = body.text.replace(/<!--.*?-->/g, "");
      if (id) this.comments[id - 1].text = text;
      else this.comments.push({ id: this.comments.length + 1, text, createdBy: this.agent });
    } else if (id && method === "POST") this.threads[id - 1].comments.push({ ...body, author: this.agent });
    else if (id) Object.assign(this.threads[id - 1].comments[0], body);
    else {
      const comments = [{ ...body.comments[0], author: this.agent }];
      this.threads.push({ ...body, id: this.threads.length + 1, comments });
    }
    return json({ id: Number(id ?? this[list].length) });
  }

  #delivery(eventType, resource) {
    const resourceContainers = { project: { id: PROJECT.id } };
    return {
      payload: {
        id: crypto.randomUUID(),
        eventType,
        resource,
        resourceContainers,
        createdDate: this.#time(),
      },
    };
  }

  #time() {
    return new Date(this.now()).toISOString().replace("Z", "3909Z");
  }
}
