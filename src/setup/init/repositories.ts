import { notFound } from "../../forges/github/doctor/repository.ts";
import { isRepoName } from "../../forges/polling/settings.ts";
import { UsageError } from "../../system/errors.ts";
import { originRepo, repoName } from "../checkout.ts";
import { askUntil, type Dialogue, splitList } from "../dialogue.ts";
import type { EnvFile } from "../env-file.ts";
import { findRepository, type Repository, siteOf } from "../../forges/github/setup/site.ts";
import type { Account } from "./account.ts";

/** By the name that is configured. Without a credential, none has been looked up. */
export type Repositories = Map<string, Repository | undefined>;

/** Throws for a name that GitHub does not know, so that no mistyped one is saved. */
async function lookUp(names: string[], account?: Account): Promise<Repositories> {
  const malformed = names.find((name) => !isRepoName(name));
  if (malformed !== undefined || !names.length) {
    throw new UsageError(`expected a repository as owner/name, got ${JSON.stringify(malformed ?? "")}`);
  }
  const found = await Promise.all(names.map(async (name) => {
    const repo = account && await findRepository(account.api, name);
    if (typeof repo !== "string") return [name, repo] as const;
    const { message, fix } = notFound(account!.api, name, repo);
    throw new UsageError(`${name} ${message}. ${fix}`);
  }));
  return new Map(found);
}

/** Those given, configured or asked for. An App needs none: it watches wherever it is installed. */
export async function chooseRepositories(
  given: string[] | undefined,
  account: Account | undefined,
  env: EnvFile,
  dialogue: Dialogue,
): Promise<Repositories> {
  const read = (text: string): Promise<Repositories> => lookUp(splitList(text).map(repoName), account);
  const known = given?.join() ?? env.settings().text("POLL_REPOS");
  if (known) return await read(known);
  if (account?.api.credential.source === "app") return new Map();
  if (!account || !dialogue.ask) throw new UsageError("say which repository to watch: --repo OWNER/NAME");
  const otherwise = originRepo(env, new URL(siteOf(account.api.url)).hostname);
  const help = ["Give each as owner/name, with commas between."];
  return await askUntil(dialogue, { text: "Repositories to watch", help, otherwise }, read);
}
