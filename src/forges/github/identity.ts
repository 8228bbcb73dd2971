import * as v from "valibot";
import { ENV_FILE, type Settings } from "../../config/settings.ts";
import { UsageError } from "../../system/errors.ts";
import { INIT_REPLACES, tokenRejection } from "../credential.ts";
import { type ForgeError, type Identity, TokenFailure } from "../forge.ts";
import { hasStatus } from "../http.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import { Account, appLogin } from "./rows.ts";
import { settingsWithToken } from "./settings.ts";

const Viewer = v.object({ viewer: v.object({ databaseId: Id, login: v.string() }) });

export const isRejection = (error: unknown): error is ForgeError => hasStatus(error, 401, 403, 404);

export const ownAccount = (api: GitHubApi): Promise<Account> =>
  api.credential.source === "app" ? botOfApp(api) : ownerOfToken(api);

/** The credential's own account. If it is rejected, the error says which of `settings` to look at. */
export async function identify(api: GitHubApi, settings: Settings): Promise<Identity> {
  const { source } = api.credential;
  try {
    const { id, login } = await ownAccount(api);
    return { ids: [id], login, source };
  } catch (error) {
    if (!isRejection(error)) throw error;
    // One of several installations is suspended or removed. The others go on, and it may come back.
    if (api.connection && error instanceof TokenFailure) throw error;
    throw source === "app" ? appRejection(error, settings) : personalRejection(error, settings);
  }
}

function personalRejection(error: ForgeError, settings: Settings): UsageError {
  const [token, ...later] = settingsWithToken(settings);
  const passedOver = later.find((name) => settings.text(name) !== settings.text(token));
  const ifDead = passedOver
    ? `${token} comes before ${settings.locate(passedOver)}, so remove it to use that one`
    : INIT_REPLACES;
  const isSaved = settings.locate(token) === `${token} in ${ENV_FILE}`;
  const orInit = passedOver && isSaved ? ", or run postern init" : "";
  return tokenRejection(
    error,
    { title: "GitHub", token, address: "GITHUB_API_URL", ifDead: ifDead + orInit },
    settings,
  );
}

/** GitHub's words tell a wrong clock, a wrong key, a lost installation and a lost App apart. */
export function appRejection(error: ForgeError, settings: Settings): UsageError {
  const rejection = (cause: string, fix: string): UsageError =>
    new UsageError({ problem: `GitHub rejected the credential (${error.message}), ${cause}`, fix });
  if (/claim \('(iat|exp)'\)/.test(error.message)) {
    return rejection("as this machine's clock is wrong", "set the clock, and run this again");
  }
  if (error instanceof TokenFailure) {
    const ids = settings.locate("GITHUB_APP_INSTALLATION_ID");
    return error.status === 403
      ? rejection("as the installation may be suspended", `check ${ids}, and that installation on GitHub`)
      : rejection(
        "as the App has no such installation",
        `remove ${ids}, and run postern setup github to install it`,
      );
  }
  if (error.status === 403) {
    return rejection("as it may not be used from here", "check the owner's IP allow list, and any proxy");
  }
  const id = settings.locate("GITHUB_APP_ID");
  if (error.status === 404 || /Integration not found/i.test(error.message)) {
    const ifDeleted = "if the App was deleted, remove the GITHUB_APP_ settings and run postern setup github";
    return rejection("as it has no such App", `check ${id}, and GITHUB_API_URL; ${ifDeleted}`);
  }
  const key = settings.text("GITHUB_APP_PRIVATE_KEY_PATH")
    ? "GITHUB_APP_PRIVATE_KEY_PATH"
    : "GITHUB_APP_PRIVATE_KEY";
  const fix = `check ${settings.locate(key)}, and ${id}; the App's settings on GitHub can make a new key`;
  return rejection("as the key may not be the App's", fix);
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
