import { accountOf, canPush, canSee, isGranted } from "../credentials.ts";
import { seconds } from "../model/history.ts";
import { listItems, shown } from "../model/lists.ts";
import type { Role } from "../model/repo.ts";
import { cursorPage, page } from "./paging.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";
import * as rows from "./rows.ts";
import { notAccessible } from "./writes.ts";

const STATES = { open: ["open"], closed: ["closed", "merged"], all: ["open", "closed", "merged"] };
const LEGACY_PERMISSION = { maintain: "write", triage: "read" };
const ROLES = ["none", "read", "triage", "write", "maintain", "admin"];

export const repoRoutes: Routes = {
  "GET /repos/{repo}": ({ repo, view, caller }) => {
    const permissions = caller.installation
      ? undefined
      : permissionFlags(repo.roleOf(caller.account, view).role);
    return { json: { ...rows.repoRow(repo, view), permissions } };
  },

  "GET /repos/{repo}/labels": (call) =>
    page(call, [...call.repo.labels.values()], (label, view) => rows.labelRow(label, call.repo, view)),

  "GET /repos/{repo}/issues/events": (call) => {
    const { repo, view, github } = call;
    requireIssues(call);
    const events = repo.cached(view, "events", () => shown(repo.events, view).reverse());
    return page(call, events, (event) => {
      const issue = event.item.stateIn(view) ? rows.issueRow(event.item, view) : null;
      return Object.assign(rows.eventRow(event, view), { issue });
    }, github.feedReach);
  },

  "GET /repos/{repo}/issues": (call) => {
    const { repo, view, query } = call;
    requireIssues(call);
    const since = seconds(sinceOf(call));
    const items = listItems(repo, view, {
      states: STATES[query.get("state") ?? "open"] ?? STATES.open,
      byUpdate: query.get("sort") === "updated",
      descending: query.get("direction") !== "asc",
    });
    return page(call, items.filter((item) => seconds(item.stateIn(view).updatedAt) >= since), rows.issueRow);
  },

  "GET /repos/{repo}/issues/{number}": (call) => ({ json: rows.issueRow(itemOf(call), call.view) }),

  "GET /repos/{repo}/issues/{number}/events": (call) =>
    page(call, shown(itemOf(call).events, call.view), rows.eventRow),

  "GET /repos/{repo}/pulls": (call) => {
    const { repo, view, query } = call;
    found(repo.history.in(view)!.hasPulls);
    const byUpdate = query.get("sort") === "updated";
    const descending = (query.get("direction") ?? (byUpdate ? "asc" : "desc")) === "desc";
    const states = STATES[query.get("state") ?? "open"] ?? STATES.open;
    const pulls = listItems(repo, view, { pulls: true, states, byUpdate, descending });
    const head = query.get("head");
    return page(call, head ? pulls.filter((pull) => headOf(pull) === head) : pulls, rows.pullRow);
  },

  "POST /repos/{repo}/pulls": (call) => {
    const { repo, view, caller, github } = call;
    if (!isGranted(caller, view, "pull_requests", "write")) throw inaccessible(call);
    const { title, body = null, head, base, draft } = parseBody(call);
    const branch = head?.split(":").at(-1);
    const isTaken = repo.items.some((item) =>
      item.isPull && item.state.open && headOf(item) === `${repo.owner.login}:${branch}`
    );
    const invalid = (error: object) =>
      new Refusal(422, "Validation Failed", {
        errors: [{ resource: "PullRequest", code: "custom", ...error }],
      });
    if (!title) throw invalid({ field: "title", code: "missing_field" });
    for (const [field, name] of Object.entries({ base, head: branch })) {
      if (!name || (repo.git && !repo.git.tip(name))) throw invalid({ field, code: "invalid" });
    }
    if (isTaken) {
      throw invalid({ message: `A pull request already exists for ${repo.owner.login}:${branch}.` });
    }
    if (repo.git?.contains(base, branch)) {
      throw invalid({ message: `No commits between ${base} and ${branch}` });
    }
    const sha = repo.git?.tip(branch);
    const opened = repo.openPull({ by: accountOf(caller, view), title, body, branch, base, draft, sha });
    github.caused.push(opened);
    return { status: 201, json: rows.pullDetailRow(opened.item, github.snapshot()) };
  },

  // Only for trying the permission: branches are made by pushing.
  "POST /repos/{repo}/git/refs": (call) => {
    if (!isGranted(call.caller, call.view, "contents", "write")) throw inaccessible(call);
    throw new Refusal(422, 'Invalid request.\n\n"ref", "sha" weren\'t supplied.');
  },

  "GET /repos/{repo}/pulls/{number}": (call) => ({ json: rows.pullDetailRow(pullOf(call), call.view) }),

  "GET /repos/{repo}/pulls/{number}/reviews": (call) =>
    page(call, pullOf(call).reviews.filter((review) => review.stateIn(call.view)), rows.reviewRow),

  "GET /repos/{repo}/pulls/{number}/reviews/{id}": (call) => {
    const review = pullOf(call).reviews.find(({ id }) => id === Number(call.params.id));
    found(review?.stateIn(call.view));
    return { json: rows.reviewRow(review, call.view) };
  },

  "GET /repos/{repo}/activity": (call) => {
    const { repo, view, query, github } = call;
    if (github.quirks.activityForbidden) throw inaccessible(call);
    const hidden = repo.parent && github.quirks.forkActivity;
    found(hidden !== "missing");
    if (hidden === "forbidden") {
      throw new Refusal(403, "Resource protected by organization SAML enforcement.");
    }
    const ref = query.get("ref")?.replace(/^(refs\/heads\/)?/, "refs/heads/");
    const type = query.get("activity_type");
    const entries = shown(ref ? repo.activityByRef.get(ref) ?? [] : repo.activity, view)
      .filter((entry) => !hidden && (!type || entry.type === type));
    if (query.get("direction") !== "asc") entries.reverse();
    return cursorPage(call, entries, rows.activityRow, "after");
  },

  "GET /repos/{repo}/collaborators/{login}/permission": (call) => {
    const { repo, view, caller, params, github } = call;
    if (!canPush(caller, repo, view)) {
      if (caller.installation) throw inaccessible(call);
      throw new Refusal(403, "Must have push access to view collaborator permission.");
    }
    const account = github.accountNamed(params.login, view);
    if (!account || account === github.copilot || account.type === "Organization") {
      throw new Refusal(404, `${params.login} is not a user`);
    }
    const { role, name = role === "none" ? "" : role } = repo.roleOf(account, view);
    const user = { ...rows.userRow(account, view), role_name: name, permissions: permissionFlags(role) };
    const permission = github.quirks.rolesAsPermissions ? role : LEGACY_PERMISSION[role] ?? role;
    return { json: { permission, role_name: name, user } };
  },
};

/** Finds the repository that a path names, or refuses as GitHub would. */
export function resolveRepo({ github, params, view, caller, method, url }: Call) {
  const name = params.repoName?.toLowerCase();
  const repo = found(name ? github.repoNames.get(name) : github.repos.get(Number(params.repoId)))!;
  found(canSee(caller, repo, view));
  if (repo.history.in(view)!.blocked) {
    throw new Refusal(451, "Repository access blocked", { block: { reason: "dmca" } });
  }
  if (name && name !== repo.fullNameIn(view).toLowerCase()) {
    const location = `${github.url}/repositories/${repo.id}${params.tail}${url.search}`;
    throw new Refusal(method === "GET" ? 301 : 307, "Moved Permanently", { url: location }, { location });
  }
  return repo;
}

export function inaccessible({ caller }: Call) {
  return new Refusal(403, notAccessible(caller));
}

export function sinceOf({ query }: Call) {
  const since = query.has("since") ? Date.parse(query.get("since")!) : -Infinity;
  if (Number.isNaN(since)) throw new Refusal(422, "The since parameter needs to be in ISO 8601 format");
  return since;
}

export function requireIssues({ repo, view }: Call) {
  if (!repo.history.in(view)!.hasIssues) throw new Refusal(410, "Issues are disabled for this repo");
}

export function itemOf(call: Call) {
  const item = found(call.repo.items[Number(call.params.number) - 1]);
  const state = found(item.history.in(call.view));
  if (!item.isPull) requireIssues(call);
  if (state.deleted) throw new Refusal(410, "This issue was deleted");
  return item;
}

export function pullOf({ repo, params, view }: Call) {
  const item = repo.items[Number(params.number) - 1];
  found(item?.isPull && item.stateIn(view) && repo.history.in(view)!.hasPulls);
  return item;
}

const headOf = (pull) => `${pull.headRepo.owner.login}:${pull.branch}`;

export function permissionFlags(role: Role) {
  const has = (least: Role) => ROLES.indexOf(role) >= ROLES.indexOf(least);
  return {
    admin: has("admin"),
    maintain: has("maintain"),
    push: has("write"),
    triage: has("triage"),
    pull: has("read"),
  };
}
