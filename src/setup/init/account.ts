// The credential, and whose it is.
import { readValue } from "../../config/settings.ts";
import { warn } from "../../forges/doctor/finding.ts";
import { checkSelf } from "../../forges/github/doctor/credential.ts";
import { listed } from "../../doctor/words.ts";
import { GitHubApi } from "../../forges/github/api.ts";
import { identify } from "../../forges/github/connection.ts";
import { readCredential, readEndpoints } from "../../forges/github/settings.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { askUntil, type Dialogue, splitList } from "../dialogue.ts";
import type { EnvFile } from "../env-file.ts";
import { PERMISSIONS, siteOf, tokenApi } from "../../forges/github/setup/site.ts";

export interface Account {
  api: GitHubApi;
  login: string;
}

export async function identified(api: GitHubApi): Promise<Account> {
  return { api, login: (await identify(api)).login };
}

/** A token as somebody typed it. */
export function typedToken(text: string): string {
  const token = readValue("the token", text, (given, name) => given.token(name));
  if (!token) throw new UsageError("nothing was typed");
  return token;
}

/** Signs in with the credential in the settings, or asks for a token. `undefined` if there is none to be had. */
export async function signIn(env: EnvFile, dialogue: Dialogue, system: System): Promise<Account | undefined> {
  const settings = env.settings();
  const endpoints = readEndpoints(settings);
  const credential = readCredential(settings);
  settings.check();
  if (credential) {
    const account = await identified(new GitHubApi(endpoints, credential, system));
    // A token that the settings fetch from a named variable stays there.
    const named = settings.text("GITHUB_PAT_VAR") ||
      settings.text("GITHUB_AUTH_SOURCE")?.toLowerCase() === "gh";
    const saved = ["GH_TOKEN", "GITHUB_TOKEN"].map((name) => env.get(name));
    if (credential.source === "app") {
      env.remember(["GITHUB_APP_ID", "GITHUB_APP_INSTALLATION_ID", "GITHUB_APP_PRIVATE_KEY_PATH"]);
    } else if (!named && !saved.includes(credential.token)) env.add("GITHUB_PAT", credential.token);
    return account;
  }
  if (!dialogue.ask) return undefined;
  const help = [
    `postern needs a token that may read ${listed(Object.values(PERMISSIONS))}.`,
    `Make one at ${siteOf(new URL(endpoints.rest))}/settings/personal-access-tokens/new`,
    "For a GitHub App instead, press Ctrl-C and run postern setup github.",
  ];
  return await askUntil(dialogue, { text: "GitHub token", help, secret: true }, async (answer) => {
    const token = typedToken(answer);
    const account = await identified(tokenApi(settings, token, system));
    env.add("GITHUB_PAT", token);
    return account;
  });
}

/** `text` as a value of POSTERN_SELF, once GitHub knows every login in it. */
export async function readSelf(text: string, account?: Account): Promise<string> {
  const logins = splitList(text).map((login) => login.replace(/^@/, ""));
  if (!logins.length) throw new UsageError("expected the agent's login, or none");
  if (logins.join().toLowerCase() === "none") return "none";
  for await (const result of account ? checkSelf(account.api, account.login, logins, true) : []) {
    if (result.level !== "ok") throw new UsageError(`${result.message}. ${result.fix}`);
  }
  return logins.join();
}

/** GitHub cannot tell a person's account from an agent's, and postern ignores the agent's. */
export async function askSelf(account: Account, dialogue: Dialogue): Promise<string | undefined> {
  const { login } = account;
  if (!dialogue.ask) {
    return void dialogue.report(warn(
      "self",
      `postern takes ${login} for the agent, so ${login}'s own labels and comments start nothing`,
      "If that is you, run postern init --self none, or --self with the login that the agent works under.",
    ));
  }
  const help = [
    "postern ignores what the agent does, so that it cannot trigger itself.",
    `1  I am ${login}, and the agent works as me too`,
    `2  I am ${login}, and the agent has its own account`,
    `3  ${login} is the agent's account`,
  ];
  const choice = await askUntil(dialogue, { text: `Who is ${login}?`, help, otherwise: "1" }, (answer) => {
    if (/^[123]$/.test(answer)) return Number(answer);
    throw new UsageError("answer 1, 2 or 3");
  });
  if (choice !== 2) return choice === 1 ? "none" : undefined;
  return await askUntil(dialogue, { text: "The agent's login" }, (answer) => readSelf(answer, account));
}
