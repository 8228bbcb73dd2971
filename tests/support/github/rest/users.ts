import { canSee } from "../credentials.ts";
import type { Account } from "../model/account.ts";
import type { Repo } from "../model/repo.ts";
import { PROFILE } from "./filler.ts";
import { page } from "./paging.ts";
import { type Call, found, type Routes } from "./reply.ts";
import { inaccessible, permissionFlags } from "./repos.ts";
import { repoRow, userRow } from "./rows.ts";

export const userRoutes: Routes = {
  "GET /user": (call) => {
    if (call.caller.installation) throw inaccessible(call);
    return profile(call.caller.account, call);
  },

  "GET /user/{id}": (call) => profile(call.github.accounts.get(Number(call.params.id)), call),

  "GET /users/{login}": (call) => profile(call.github.accountNamed(call.params.login, call.view), call),

  "GET /orgs/{login}/repos": (call) => {
    const owner = call.github.accountNamed(call.params.login, call.view);
    found(owner?.type === "Organization");
    return repos(call, (repo) => repo.owner === owner);
  },

  "GET /users/{login}/repos": (call) => {
    const owner = found(call.github.accountNamed(call.params.login, call.view));
    return repos(call, (repo) => repo.owner === owner && !repo.history.in(call.view)!.private);
  },

  "GET /user/repos": (call) => {
    const { caller, query, view } = call;
    if (caller.installation) throw inaccessible(call);
    return repos(call, (repo) => {
      const { owner, roles, private: isPrivate } = repo.history.in(view)!;
      const visible = query.get("visibility") !== (isPrivate ? "public" : "private");
      return visible && (owner === caller.account || roles.has(caller.account!));
    });
  },

  "GET /rate_limit": ({ github, caller }) => {
    const core = github.limits.quota(caller.key, "core");
    const graphql = github.limits.quota(caller.key, "graphql");
    const search = { limit: 30, used: 0, remaining: 30, reset: core.reset };
    return { json: { resources: { core, graphql, search }, rate: core } };
  },
};

function repos(call: Call, wanted: (repo: Repo) => boolean) {
  const { github, caller, view } = call;
  return page(
    call,
    [...github.repos.values()].filter((repo) => canSee(caller, repo, view) && wanted(repo)),
    (repo) => ({
      ...repoRow(repo, view),
      permissions: permissionFlags(caller.installation ? "none" : repo.roleOf(caller.account, view).role),
    }),
  );
}

function profile(account: Account | undefined, { view }: Call) {
  return { json: { ...found(userRow(account, view)), ...PROFILE } };
}
