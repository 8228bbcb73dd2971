import { timestamp } from "../model/history.ts";
import { type Attempt, Hook } from "../webhooks/hook.ts";
import { LINK, LONG_AGO } from "./filler.ts";
import { cursorPage, page } from "./paging.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";
import { inaccessible } from "./repos.ts";

const ATTEMPTS_KEPT_MS = 3 * 24 * 3600_000;

export const hookRoutes: Routes = {
  ...ownedHookRoutes("/repos/{repo}/hooks", "Repository", (call) => {
    const { repo, caller, view } = call;
    if (caller.installation) throw inaccessible(call);
    found(repo.roleOf(caller.account!, view).role === "admin");
    return repo.hooks;
  }),

  ...ownedHookRoutes("/orgs/{org}/hooks", "Organization", (call) => {
    const { github, params, caller } = call;
    if (caller.installation) throw inaccessible(call);
    const org = github.accountNamed(params.org);
    found(org?.owners.has(caller.account!));
    return org!.hooks;
  }),

  ...singleHookRoutes("/app/hook", ({ github }) => github.app.hook),
};

function ownedHookRoutes(path: string, type: string, hooksOf: (call: Call) => Hook[]): Routes {
  // An organisation's hooks that an OAuth app made are seen by that app alone, and it sees no others.
  const seenBy = (call: Call) =>
    hooksOf(call).filter((hook) => type !== "Organization" || hook.byOAuth === isOAuth(call));
  const hookOf = (call: Call) => found(seenBy(call).find((hook) => hook.id === Number(call.params.id)))!;
  const row = (hook: Hook) => hookRow(hook, type);
  return {
    [`GET ${path}`]: (call) => {
      const { headers, render } = page(call, seenBy(call), row);
      return { headers, json: render() };
    },
    [`POST ${path}`]: (call) => {
      const hooks = hooksOf(call);
      const settings = parseBody(call);
      if (!settings.config?.url) throw invalid("Config must contain a url");
      if (type === "Organization" && settings.name !== "web") throw invalid('Name must be "web"');
      if (hooks.some((hook) => hook.config.url === settings.config.url)) {
        throw invalid(`Hook already exists on this ${type.toLowerCase()}`);
      }
      const hook = new Hook(call.github.nextId(), settings);
      hook.byOAuth = isOAuth(call);
      hooks.push(hook);
      return { status: 201, json: row(hook) };
    },
    [`GET ${path}/{id}`]: (call) => ({ json: row(hookOf(call)) }),
    [`PATCH ${path}/{id}`]: (call) => {
      hookOf(call).update(parseBody(call));
      return { json: row(hookOf(call)) };
    },
    [`DELETE ${path}/{id}`]: (call) => {
      hooksOf(call).splice(hooksOf(call).indexOf(hookOf(call)), 1);
      return { status: 204 };
    },
    ...singleHookRoutes(`${path}/{id}`, hookOf),
  };
}

function singleHookRoutes(path: string, hookOf: (call: Call) => Hook): Routes {
  const attemptsOf = (call: Call) =>
    hookOf(call).attempts.filter(({ at }) => at > call.view.at - ATTEMPTS_KEPT_MS);
  return {
    [`GET ${path}/config`]: (call) => ({ json: configRow(hookOf(call)) }),
    [`PATCH ${path}/config`]: (call) => {
      Object.assign(hookOf(call).config, parseBody(call));
      return { json: configRow(hookOf(call)) };
    },
    [`GET ${path}/deliveries`]: (call) => {
      const { headers, render } = cursorPage(call, attemptsOf(call).reverse(), attemptRow, "cursor");
      return { headers, text: JSON.stringify(render()) };
    },
    [`POST ${path}/deliveries/{attempt}/attempts`]: async (call) => {
      const { delivery } = found(attemptsOf(call).find(({ id }) => String(id) === call.params.attempt))!;
      await hookOf(call).attempt(delivery, call.github.send, true);
      return { status: 202, json: {} };
    },
  };
}

const isOAuth = ({ headers }: Call) => /\bgho_/.test(headers.get("authorization") ?? "");

function invalid(message: string) {
  return new Refusal(422, "Validation Failed", { errors: [{ resource: "Hook", code: "custom", message }] });
}

function configRow({ config }: Hook) {
  return { ...config, secret: config.secret ? "********" : undefined };
}

function hookRow(hook: Hook, type: string) {
  const last = hook.attempts.at(-1);
  return {
    id: hook.id,
    type,
    name: "web",
    active: hook.active,
    events: hook.events,
    config: configRow(hook),
    last_response: last
      ? { code: last.status, status: last.status ? "active" : "connection_error", message: outcome(last) }
      : { code: null, status: "unused", message: null },
    url: LINK,
    ping_url: LINK,
    test_url: LINK,
    created_at: LONG_AGO,
    updated_at: LONG_AGO,
  };
}

function outcome({ status }: Attempt) {
  if (status === 0) return "failed to connect to host";
  return status < 300 ? "OK" : `Invalid HTTP Response: ${status}`;
}

function attemptRow(attempt: Attempt) {
  const { guid, event, action = null, repo, payload } = attempt.delivery;
  return {
    id: JSON.rawJSON(String(attempt.id)),
    guid,
    event,
    action,
    delivered_at: timestamp(attempt.at),
    redelivery: attempt.redelivery,
    duration: 0.01,
    status: outcome(attempt),
    status_code: attempt.status,
    installation_id: payload.installation?.id ?? null,
    repository_id: repo.id,
  };
}
