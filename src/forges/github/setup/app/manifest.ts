// GitHub's manifest flow: the browser posts a description of the App, and comes back with a code for its keys.
import * as v from "valibot";
import { hookEvents } from "../../webhook.ts";
import { ForgeError } from "../../../forge.ts";
import { request } from "../../../http.ts";
import { Id } from "../../../payload.ts";
import { messageOf } from "../../../../system/errors.ts";
import { PERMISSIONS } from "../site.ts";

export interface Blueprint {
  name: string;
  /** The organisation that is to own it, if not the person at the browser. */
  org?: string;
  hookUrl?: string;
}

/** Every event that a rule could need, since no API can subscribe an App to more. */
const EVENTS = hookEvents(
  new Set(["issue.labeled", "issue.comment", "pull_request.opened", "pull_request.review"]),
);

/** `origin` is that of the page on loopback. */
export const manifestOf = ({ name, org, hookUrl }: Blueprint, site: string, origin: string): object => ({
  name,
  description: "Lets postern turn requests from people with write access into jobs.",
  url: org ? `${site}/${org}` : site,
  public: false,
  redirect_url: `${origin}/created`,
  setup_url: `${origin}/installed`,
  default_permissions: Object.fromEntries(Object.keys(PERMISSIONS).map((key) => [key, "read"])),
  // GitHub refuses a hook without an address, even an inactive one.
  ...hookUrl && { hook_attributes: { url: hookUrl, active: true }, default_events: [...EVENTS] },
});

export const registrationUrl = ({ org }: Blueprint, site: string, state: string): string =>
  `${site}${org ? `/organizations/${org}` : ""}/settings/apps/new?state=${state}`;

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
    throw new ForgeError(messageOf(error).replaceAll(`/${part}/`, "/…/"));
  }
}
