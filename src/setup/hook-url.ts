// The address at which a forge reaches postern.
import { type Access, routeOf } from "../forges/access.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import { UsageError } from "../system/errors.ts";
import { askUntil, type Dialogue, readUrl } from "./dialogue.ts";

const QUESTION = "Public address of postern";

/** A bare host gets the forge's path. */
export function hookUrl(text: string, { kind, route }: Access): string {
  const url = readUrl("the webhook's address", text, "https://postern.example.com");
  const { pathname } = new URL(url);
  const taken = ["/healthz", "/readyz", ...FORGE_KINDS.map(routeOf)];
  if (pathname !== route && taken.includes(pathname)) {
    throw new UsageError(`the webhook's address: ${pathname} is not for ${kind.title}; use ${route}`);
  }
  return pathname === "/" ? url + route : url;
}

export const askHookUrl = (dialogue: Dialogue, access: Access): Promise<string> =>
  askUntil(dialogue, { text: QUESTION }, (answer) => hookUrl(answer, access));

/** `undefined` for polling alone. */
export function offerHook(dialogue: Dialogue, access: Access): Promise<string | undefined> {
  const help = [
    `With an address that ${access.kind.title} can reach, a job starts within a second.`,
    "Without one, postern polls every minute. Press Enter for that.",
  ];
  const read = (answer: string): string | undefined => answer ? hookUrl(answer, access) : undefined;
  return askUntil(dialogue, { text: QUESTION, help }, read);
}
