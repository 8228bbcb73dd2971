// From what an operator has typed to the item on its forge.
import type { CurrentItem, ItemAddress } from "../../forges/current-item.ts";
import type { Connection, Forge } from "../../forges/forge.ts";
import { kindNamed } from "../../forges/registry.ts";
import { pathOn } from "../../reports/resolve.ts";
import { parseSubject } from "../../reports/subject.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { listed, quoted } from "../../system/text.ts";

export interface FoundItem extends CurrentItem {
  forge: Forge;
  connection: Connection;
  address: ItemAddress;
  /** When it was read, on the forge's clock. */
  readAt: number;
}

/** Where `written` may be on `forge`, the likeliest first. A URL means only the forge that it is on. */
function addressesOn({ name, webUrl }: Forge, written: string): ItemAddress[] {
  const subject = parseSubject(written);
  if ("id" in subject || !subject.number) {
    throw new UsageError(`expected an item such as acme/web#42, or its URL, got ${quoted(written)}`);
  }
  const { repos, number, mark, forges, url } = subject;
  const { addresses, dialect } = kindNamed(name);
  if (mark === "!" && addresses.pullMark !== "!") return [];
  if (!url) {
    return repos[0].includes("/") || dialect.projectIssues ? [{ repo: repos[0], number, mark }] : [];
  }

  const path = forges?.includes(name) ? pathOn({ name, webUrl }, url) : undefined;
  if (path === undefined) return [];
  // A forge that is served under a path leaves two readings of the name.
  const exact = repos.filter((repo) => path.startsWith(`${repo.toLowerCase()}/`));
  return (exact.length ? exact : repos).map((repo) => ({ repo, number, mark }));
}

async function findOn(forge: Forge, addresses: ItemAddress[]): Promise<FoundItem | undefined> {
  for (const address of addresses) {
    for (const connection of forge.connections) {
      // It names the setting if the forge rejects the credential.
      await connection.identify();
      const found = await readFrom(connection, address);
      if (found) return { ...found, forge, connection, address, readAt: connection.budget.now() };
    }
  }
}

export function readFrom(connection: Connection, address: ItemAddress): Promise<CurrentItem | undefined> {
  return connection.readItem(address).catch((error) => {
    const { repo, mark = "#", number } = address;
    throw new Error(
      `cannot read ${repo}${mark}${number} on ${kindNamed(connection.forge).title}: ${messageOf(error)}`,
    );
  });
}

export async function findItem(forges: Forge[], written: string): Promise<FoundItem> {
  const asked = forges.map((forge) => ({ forge, addresses: addressesOn(forge, written) }))
    .filter(({ addresses }) => addresses.length);
  const sites = (some: Forge[]): string => listed(some.map(({ webUrl, host }) => webUrl ?? host));
  if (!asked.length) {
    throw new UsageError(
      `${written} is on no forge of postern's rules, which are for ${
        sites(forges)
      }; for an item there, write it as acme/web#42`,
    );
  }

  const answers = await Promise.all(asked.map(({ forge, addresses }) => findOn(forge, addresses)));
  const found = answers.filter((item) => item !== undefined);
  if (found.length === 1) return found[0];
  if (found.length) {
    throw new UsageError(`${written} is on ${sites(found.map(({ forge }) => forge))}: give its URL`);
  }
  throw new Error(
    `there is no ${written} on ${
      sites(asked.map(({ forge }) => forge))
    }, or postern's credential may not see it`,
  );
}
