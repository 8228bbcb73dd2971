import * as v from "valibot";
import { UsageError } from "../../system/errors.ts";
import { ForgeError, type Identity, TokenFailure } from "../forge.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import { Account, appLogin } from "./rows.ts";

const Viewer = v.object({ viewer: v.object({ databaseId: Id, login: v.string() }) });

/** The credential's own account. */
export async function identify(api: GitHubApi): Promise<Identity> {
  const { source } = api.credential;
  try {
    const { id, login } = await (source === "app" ? botOfApp(api) : ownerOfToken(api));
    return { ids: [id], login, source };
  } catch (error) {
    if (!(error instanceof ForgeError) || ![401, 403, 404].includes(error.status ?? 0)) throw error;
    // One of several installations is suspended or removed. The others go on, and it may come back.
    if (api.connection && error instanceof TokenFailure) throw error;
    const suspects = source === "app" ? "the App's id, private key and installation id" : "the token";
    throw new UsageError({
      problem: `GitHub rejected the credential (${error.message})`,
      fix: `check ${suspects} and GITHUB_API_URL`,
    });
  }
}

async function botOfApp(api: GitHubApi): Promise<Account> {
  const { slug } = await api.json("/app", v.object({ slug: v.string() }), { asApp: true });
  return await api.json(`/users/${encodeURIComponent(appLogin(slug))}`, Account);
}

async function ownerOfToken(api: GitHubApi): Promise<Account> {
  const answer = await api.send("/user");
  const isOfInstallation = answer.status === 403 && /by integration/.test(answer.message);
  if (!isOfInstallation) return answer.json(Account);
  // Such as a workflow's GITHUB_TOKEN. Only GraphQL tells it who it is.
  const { viewer } = await api.graphql("query { viewer { databaseId login } }", {}, Viewer);
  return { id: viewer.databaseId, login: appLogin(viewer.login) };
}
