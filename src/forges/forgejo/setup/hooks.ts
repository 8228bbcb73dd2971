// postern's webhook on a repository or an organisation.
import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { requireSaved, secretIn, unlessDenied } from "../../hooks.ts";
import { Id } from "../../payload.ts";
import type { Rest } from "../../rest.ts";
import type { Hook, HookOwner, Hooks } from "../../setup.ts";
import { repoPath } from "../repos.ts";
import { hookEvents } from "../webhook.ts";

/** Some versions list a review's three verdicts, which are switched on together. */
const asGiven = (event: string): string =>
  event.replace(/^(pull_request_review)_(approved|rejected|comment)$/, "$1");

/** `issues` would switch on every `issue_` event too. */
const alone = (event: string): string => event.replace(/^(issues|pull_request)$/, "$1_only");

const Row = v.pipe(
  v.object({
    id: v.optional(Id, 0),
    active: v.boolean(),
    events: v.nullish(v.array(v.string()), []),
    config: v.object({ url: v.string() }),
  }),
  v.transform(({ config, events, ...rest }): Hook => ({ ...rest, ...config, events: events.map(asGiven) })),
);

export const hooksOf = (api: Rest, settings: Settings): Hooks => ({
  eventsFor: hookEvents,
  secret: secretIn(settings, "FORGEJO_WEBHOOK_SECRET"),
  onRepository: (name) => ({
    ...ownedHooks(api, name, `${repoPath(name)}/hooks`),
    takes: "an administrator's token with the scope write:repository",
  }),
  onOrganisation: (name) => ({
    ...ownedHooks(api, name, `/orgs/${encodeURIComponent(name)}/hooks`),
    takes: "an owner's token with the scope write:organization",
  }),
});

const ownedHooks = (api: Rest, name: string, path: string): Omit<HookOwner, "takes"> => ({
  name,
  list: () => unlessDenied(api.list(`${path}?limit=50`, v.array(Row))),
  // Not every version lets an edit change the secret, so a new hook takes the old one's place.
  async save({ url, secret, events }, existing) {
    const config = { url, secret, content_type: "json" };
    const body = { type: "gitea", active: true, events: events.map(alone), config };
    requireSaved(await api.send(path, { method: "POST", body }), secret);
    if (existing) requireSaved(await api.send(`${path}/${existing.id}`, { method: "DELETE" }), secret);
  },
});
