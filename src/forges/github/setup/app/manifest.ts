// GitHub's manifest flow: the browser posts a description of the App, and comes back with a code for its keys.
import * as v from "valibot";
import { ForgeError } from "../../../forge.ts";
import { hasStatus, request } from "../../../http.ts";
import { Id } from "../../../payload.ts";
import { messageOf } from "../../../../system/errors.ts";
import { hookEvents } from "../../webhook.ts";
import { FOR_AGENT, FOR_CHECKS, FOR_FEEDBACK, FOR_TEAMS, FOR_WORKFLOWS, PERMISSIONS } from "../site.ts";

export interface Blueprint {
  name: string;
  /** The organisation that is to own it, if not the person at the browser. */
  org?: string;
  hookUrl?: string;
  withoutFeedback?: boolean;
  /** Its owner runs their own program, so it need not push or read checks. */
  withoutAgent?: boolean;
  /** The agent may change `.github/workflows`. */
  workflows?: boolean;
  /** Other accounts may install it. */
  public?: boolean;
}

/** By their names in the API, what the App may read and write. Only organisations have teams. */
export const grantsOf = (blueprint: Blueprint): Record<"read" | "write", Record<string, string>> => ({
  read: {
    ...PERMISSIONS,
    ...!blueprint.withoutAgent && FOR_CHECKS,
    ...(blueprint.org || blueprint.public) && FOR_TEAMS,
  },
  write: {
    ...!blueprint.withoutFeedback && FOR_FEEDBACK,
    ...!blueprint.withoutAgent && FOR_AGENT,
    ...blueprint.workflows && FOR_WORKFLOWS,
  },
});

/** Every event that a rule could need, since no API can subscribe an App to more. */
const EVENTS = hookEvents(
  new Set(["issue.labeled", "issue.comment", "pull_request.opened", "pull_request.review"]),
);

/** `origin` is that of the page on loopback. */
export function manifestOf(blueprint: Blueprint, site: string, origin: string): object {
  const { name, org, hookUrl } = blueprint;
  const { read, write } = grantsOf(blueprint);
  return {
    name,
    description: "Lets postern turn requests from people with write access into jobs.",
    url: org ? `${site}/${org}` : site,
    public: !!blueprint.public,
    redirect_url: `${origin}/created`,
    // Whoever installs it goes there, and only this machine has the page.
    ...!blueprint.public && { setup_url: `${origin}/installed` },
    default_permissions: Object.fromEntries(
      Object.keys({ ...read, ...write }).map((key) => [key, write[key] ? "write" : "read"]),
    ),
    // GitHub refuses a hook without an address, even an inactive one.
    ...hookUrl && { hook_attributes: { url: hookUrl, active: true }, default_events: [...EVENTS] },
  };
}

/** The page that lists an account's Apps. */
export const appsUrl = (site: string, org?: string): string =>
  `${site}${org ? `/organizations/${org}` : ""}/settings/apps`;

/** Whether `redeem` failed because GitHub will never take that code. */
export const isSpentCode = (error: unknown): boolean => hasStatus(error, 404, 422);

const Keys = v.object({
  id: Id,
  slug: v.string(),
  html_url: v.string(),
  pem: v.string(),
  webhook_secret: v.nullish(v.string()),
});
type Keys = v.InferOutput<typeof Keys>;

/** The code is all the proof there is, so no message repeats it. */
export async function redeem(fetcher: typeof fetch, api: string, code: string): Promise<Keys> {
  const part = encodeURIComponent(code);
  try {
    const headers = { accept: "application/vnd.github+json" };
    return (await request(fetcher, `${api}/app-manifests/${part}/conversions`, { method: "POST", headers }))
      .json(Keys);
  } catch (error) {
    const status = error instanceof ForgeError ? error.status : undefined;
    throw new ForgeError(messageOf(error).replaceAll(`/${part}/`, "/…/"), undefined, status);
  }
}
