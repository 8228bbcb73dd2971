import pLimit from "p-limit";
import { type CheckedRepo, MOST_REPOS, polledNames } from "../../doctor/repositories.ts";
import type { Session } from "../../forges/access.ts";
import { standsFor } from "../../forges/polling/settings.ts";
import { UsageError } from "../../system/errors.ts";
import { hasName } from "../../system/text.ts";
import { originOn, repoName } from "../checkout.ts";
import { askUntil, splitList } from "../dialogue.ts";
import type { InitContext } from "./account.ts";

export interface Watchlist {
  /** Names and `owner/*`, as they are to be saved. */
  entries: string[];
  /** What they stand for. Without a credential, nothing has been looked up. */
  repos: CheckedRepo[];
  /** The rest of a large owner's, which are not worth a request each. */
  more: string[];
}

/** Those given, configured or asked for. An App needs none: it watches wherever it is installed. */
export async function chooseRepositories(
  given: string[] | undefined,
  context: InitContext,
  session?: Session,
): Promise<Watchlist> {
  const { access: { setup }, env, dialogue } = context;
  const site = setup.siteOf(env.settings()) ?? "";
  const nameIn = (text: string): string => repoName(text, { site, nested: setup.nested });
  const read = (text: string): Promise<Watchlist> => lookUp(splitList(text).map(nameIn), context, session);

  const known = given?.join() ?? env.settings().text(setup.names.repos);
  if (known) return await read(known);
  if (session?.account.hooks.onApp) return { entries: [], repos: [], more: [] };
  if (!session || !dialogue.ask) throw new UsageError("say which repository to watch: --repo OWNER/NAME");
  const origin = originOn(env, new URL(site).hostname);
  const help = ["Give each as owner/name, with commas between, or all of an owner's as owner/*."];
  return await askUntil(dialogue, {
    text: "Repositories to watch",
    help,
    otherwise: origin && nameIn(origin),
  }, read);
}

/** Throws for a name that the forge does not know, so that no mistyped one is saved. */
async function lookUp(
  entries: string[],
  { access, env }: InitContext,
  signedIn?: Session,
): Promise<Watchlist> {
  if (!entries.length) throw new UsageError("expected a repository, as owner/name");
  const { setup } = access;
  const settings = env.settings().with({ [setup.names.repos]: entries.join() });
  // Without a credential, only the form of the names is checked.
  const connections = access.connect(signedIn ? settings : settings.with(setup.withToken("none")), {
    poll: true,
  });
  const watchlist: Watchlist = { entries, repos: [], more: [] };
  if (!signedIn) return watchlist;

  const { repos, more } = watchlist;
  for (const connection of connections) {
    const session = { ...signedIn, connection, account: await connection.account?.() ?? signedIn.account };
    const names = connection.polling ? await polledNames(connection.polling) : entries;
    const isWorthIt = (name: string, place: number): boolean => place < MOST_REPOS || hasName(entries, name);
    repos.push(...await pLimit(8).map(names.filter(isWorthIt), (name) => find(name, session)));
    more.push(...names.filter((name, place) => !isWorthIt(name, place)));
  }
  const found = [...repos.map(({ name }) => name), ...more];
  const missing = entries.find((entry) => !found.some((name) => standsFor(entry, name)));
  if (missing) throw new UsageError(`the credential sees no repository that is ${missing}: check the name`);
  return watchlist;
}

async function find(name: string, session: Session): Promise<CheckedRepo> {
  try {
    return { name, session, repo: await session.account.findRepository(name) };
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${name} ${error.message}`) : error;
  }
}
