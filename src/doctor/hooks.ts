import type { Access } from "../forges/access.ts";
import { type Finding, warn } from "../forges/doctor/finding.ts";
import { deliversTo, judgeHooks, leadsTo, REPAIR, soundHook } from "../forges/doctor/hooks.ts";
import type { Hook, HookOwner, Hooks, Repository } from "../forges/setup.ts";
import type { Topic } from "../gate/rule.ts";
import { listed } from "../system/text.ts";

const SUBJECT = "webhook";
const MAKE_ONE = `${REPAIR} --url https://YOUR-HOST`;

/** One owner's hooks, and what the repositories that rely on them need. */
interface OwnerHooks {
  owner: HookOwner;
  /** `undefined` when the credential may not see them. */
  ours?: Hook[];
  topics: Set<Topic>;
}

export async function* checkAppHook(app: HookOwner, events: Set<string>): AsyncGenerator<Finding> {
  const hooks = await app.list();
  if (hooks?.length) yield* examine(app, hooks, events);
  else yield warn(SUBJECT, `${app.name} has none`, app.byHand?.active ?? MAKE_ONE);
}

/**
 * Finds postern's hook for each repository, on it or on an organisation above it, and examines each hook once.
 * `url` is the address that init recorded, if it made the hooks.
 */
export async function* checkHooks(
  { route, setup }: Access,
  hooks: Hooks,
  needs: Map<Repository, Set<Topic>>,
  url?: string,
): AsyncGenerator<Finding> {
  const hooksByOwner = new Map<string, OwnerHooks>();
  async function hooksOf(owner: HookOwner): Promise<OwnerHooks> {
    const known = hooksByOwner.get(owner.name);
    if (known) return known;
    const ours = (await owner.list())?.filter((hook) =>
      url ? deliversTo(hook, url) : leadsTo(route, hook.url)
    );
    return hooksByOwner.getOrInsert(owner.name, { owner, ours, topics: new Set() });
  }

  /** By finding, the repositories that it is about. */
  const lacking = new Map<string, { names: string[]; gap: Gap }>();
  for (const [repo, topics] of needs) {
    const tried: OwnerHooks[] = [];
    for (const owner of [hooks.onRepository(repo.name), ...repo.orgs.map(hooks.onOrganisation)]) {
      tried.push(await hooksOf(owner));
      if (tried.at(-1)?.ours?.length) break;
    }
    const serving = tried.find(({ ours }) => ours?.length);
    if (serving) serving.topics = serving.topics.union(topics);
    else {
      const gap = gapIn(tried, setup.names.adminToken);
      lacking.getOrInsert(gap.cause, { names: [], gap }).names.push(repo.name);
    }
  }

  for (const { owner, ours, topics } of hooksByOwner.values()) {
    if (ours?.length) yield* examine(owner, ours, hooks.eventsFor(topics));
  }
  for (const { names, gap: { verdict, cause, fix } } of lacking.values()) {
    yield warn(SUBJECT, `${verdict} for ${listed(names)}: ${cause}`, fix);
  }
}

interface Gap {
  verdict: "none" | "not checked";
  cause: string;
  fix: string;
}

/** There is no hook only if everywhere that one could be has been seen in full. */
function gapIn([own, ...above]: OwnerHooks[], adminToken: string): Gap {
  const borrow = ({ takes }: HookOwner): string => `Run postern doctor with ${adminToken} set to ${takes}.`;
  if (!own.ours) {
    return { verdict: "not checked", cause: "only an administrator can see hooks", fix: borrow(own.owner) };
  }
  const unseen = above.find(({ owner, ours }) => !ours || owner.blindSpot)?.owner;
  if (!unseen) {
    return { verdict: "none", cause: "no hook that the token can see goes to postern", fix: MAKE_ONE };
  }
  return {
    verdict: "not checked",
    cause: `any hook is ${unseen.name}'s, and ${unseen.blindSpot ?? "the token cannot see those"}`,
    fix: `${borrow(unseen)} If there is none: ${MAKE_ONE}`,
  };
}

async function* examine(owner: HookOwner, hooks: Hook[], events: Set<string>): AsyncGenerator<Finding> {
  const faults = [...judgeHooks(owner, hooks, events)];
  yield* faults;
  const working = hooks.find((hook) => hook.active && !hook.lacksSecret);
  if (working && owner.checkDeliveries) yield await owner.checkDeliveries(working);
  else if (!faults.length) yield soundHook(owner.name);
}
