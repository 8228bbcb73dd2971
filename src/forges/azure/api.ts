import * as v from "valibot";
import type { Settings } from "../../config/settings.ts";
import type { Actor, Event } from "../../gate/event.ts";
import { SECOND } from "../../system/clock.ts";
import type { System } from "../../system/system.ts";
import { tokenRejection } from "../credential.ts";
import { ForgeError, type Identity } from "../forge.ts";
import { unlessStatus } from "../http.ts";
import { Id } from "../payload.ts";
import { Rest } from "../rest.ts";
import { type Coordinates, Guid, sortedListOf } from "./rows.ts";

/** The security namespace of Git repositories, and its bit for the permission Contribute. */
const GIT_REPOSITORIES = "2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87";
const CONTRIBUTE = 4;
/** Azure holds a busy account's requests for up to 30 s before it answers them. */
const TIMEOUT = 40 * SECOND;
const MEMBERS_PER_PAGE = 100;

const ConnectionData = v.object({
  authenticatedUser: v.object({
    id: Guid,
    providerDisplayName: v.optional(v.string()),
    properties: v.optional(v.object({ Account: v.optional(v.object({ $value: v.string() })) })),
  }),
});
// An id that is nobody's comes back as `null`.
const Identities = sortedListOf(
  v.nullable(v.object({ descriptor: v.string(), isActive: v.optional(v.boolean()) })),
);
const Members = sortedListOf(v.object({ identity: v.object({ id: Guid }) }));
// A mask of 0 is left out.
const Mask = v.optional(Id, 0);
const Acls = sortedListOf(v.object({
  acesDictionary: v.record(
    v.string(),
    v.object({ extendedInfo: v.object({ effectiveAllow: Mask, effectiveDeny: Mask }) }),
  ),
}));

/** In the cloud, identities have a host of their own. A server answers for them itself. */
export const identityUrl = (org: string): string =>
  org.replace("://dev.azure.com/", "://vssps.dev.azure.com/")
    .replace(/^(https:\/\/[\w-]+)\.visualstudio\.com(\/.*)?$/, "$1.vssps.visualstudio.com");

export const versioned = (path: string, query: Record<string, string> = {}): string =>
  `${path}?${new URLSearchParams({ "api-version": "6.0", ...query })}`;

/** `undefined` when Azure turns the token away, which it does with a 401 for a missing scope. */
export const unlessRefused = <T>(lookup: Promise<T>): Promise<T | undefined> =>
  unlessStatus(lookup, 401, 403);

export const coordinatesOf = ({ extra }: Pick<Event, "extra">): Coordinates => extra?.azure as Coordinates;

export function pullPath(about: Pick<Event, "extra">, number: number): string {
  const { projectId, repositoryId } = coordinatesOf(about);
  return `/${projectId}/_apis/git/repositories/${repositoryId}/pullRequests/${number}`;
}

const TOKEN = { title: "Azure DevOps", token: "AZURE_TOKEN", address: "AZURE_ORG_URL" };

/** One organisation of Azure DevOps, under a personal access token. */
export class AzureApi {
  readonly org: Rest;
  #identities: Rest;
  #settings: Settings;

  constructor(system: System, url: string, token: string, settings: Settings) {
    this.#settings = settings;
    const headers = {
      authorization: `Basic ${new TextEncoder().encode(`:${token}`).toBase64()}`,
      // Or else a bad token gets the sign-in page.
      "x-tfs-fedauthredirect": "Suppress",
    };
    this.org = new Rest(system, url, headers, { timeout: TIMEOUT });
    this.#identities = new Rest(system, identityUrl(url), headers, { timeout: TIMEOUT });
  }

  async identify(): Promise<Identity> {
    const { authenticatedUser: { id, properties, providerDisplayName } } = await this.org.account(
      "/_apis/connectionData?api-version=6.0-preview",
      ConnectionData,
      (error) => tokenRejection(error, TOKEN, this.#settings),
    );
    return { ids: [id], login: properties?.Account?.$value ?? providerDisplayName ?? id, source: "token" };
  }

  async hasWrite(event: Event, actor: Actor): Promise<boolean> {
    const { projectId, repository, repositoryId } = coordinatesOf(event);
    const path = `/${projectId}/_apis/git/repositories/${encodeURIComponent(repository)}`;
    const id = repositoryId ?? (await this.org.json(versioned(path), v.object({ id: Guid }))).id;
    return await this.mayContribute(String(actor.id), projectId, id);
  }

  /** `team` is `project/team`. Those who are in it only through a group do not count. */
  async isInTeam({ id }: Actor, team: string): Promise<boolean> {
    const [project, name] = team.split("/").map(encodeURIComponent);
    let isUnsure = false;
    for (let skip = 0;; skip += MEMBERS_PER_PAGE) {
      const query = { $top: `${MEMBERS_PER_PAGE}`, $skip: `${skip}` };
      const { rows: members, odd } = await this.org.json(
        versioned(`/_apis/projects/${project}/teams/${name}/members`, query),
        Members,
      );
      if (members.some(({ identity }) => identity.id === id)) return true;
      isUnsure ||= odd.length > 0;
      if (members.length + odd.length >= MEMBERS_PER_PAGE) continue;
      if (isUnsure) throw new ForgeError(`Azure DevOps does not show every member of ${team}`, "never");
      return false;
    }
  }

  /** Being in the project is not enough, since its readers are too. Azure works out the effective permission. */
  async mayContribute(person: string, projectId: string, repositoryId: string): Promise<boolean> {
    const query = { identityIds: person, queryMembership: "None" };
    const identities = await this.#identities.json(versioned("/_apis/identities", query), Identities);
    const [identity] = identities.rows;
    if (!identity && identities.odd.length) throw new ForgeError("Azure DevOps does not show this account");
    if (!identity || identity.isActive === false) return false;

    const acls = await this.org.json(
      versioned(`/_apis/accesscontrollists/${GIT_REPOSITORIES}`, {
        token: `repoV2/${projectId}/${repositoryId}`,
        descriptors: identity.descriptor,
        includeExtendedInfo: "true",
      }),
      Acls,
    );
    const entries = acls.rows.flatMap((acl) => Object.values(acl.acesDictionary));
    // An entry that cannot be read may deny what another allows.
    if (entries.length !== 1 || acls.odd.length) {
      throw new ForgeError("Azure DevOps does not show this account's permissions");
    }
    const { effectiveAllow, effectiveDeny } = entries[0].extendedInfo;
    return !!(effectiveAllow & ~effectiveDeny & CONTRIBUTE);
  }
}
