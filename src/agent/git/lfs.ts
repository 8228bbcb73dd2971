// Git LFS. Outside the sandbox it talks only to the repository's own forge, whatever .lfsconfig says.
import type { GitCredential } from "../../forges/code-host.ts";
import { findProgram, foldersIn } from "../../system/programs.ts";
import { shellQuoted } from "../../system/shell.ts";
import type { Config, GitOptions } from "./git.ts";

/** No pointer file is longer, by the LFS specification. */
export const MOST_POINTER_BYTES = 1024;

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n$/;
const CREDENTIAL_HELPER =
  `!f() { printf 'username=%s\\npassword=%s\\n' "$LFS_USERNAME" "$LFS_PASSWORD"; }; f`;

/** The id of the object that `text` points to, if it is a pointer file. */
export const pointerTarget = (text: string): string | undefined => text.match(POINTER)?.[1];

/** Where an object is kept, inside a repository. */
export const lfsObjectPath = (oid: string): string =>
  `lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;

export const findLfs = (): string | undefined => findProgram("git-lfs", foldersIn(Deno.env.get("PATH")));

/** Names the program by its path, as the sandbox's PATH may not lead to it. */
export function lfsFilter(): Config {
  const program = findLfs();
  if (!program) return {};
  const command = `${shellQuoted(program)} filter-process`;
  return { "filter.lfs.process": command, "filter.lfs.required": "true" };
}

const lfsAddress = (url: string): string => `${url.replace(/(\.git)?\/*$/, ".git")}/info/lfs`;

/**
 * The credential goes through a helper. As an extra header it would also be sent beside the header that the forge
 * hands out for each transfer, and some servers refuse the two.
 */
export function lfsOptions(url: string, credential?: GitCredential): GitOptions {
  const address = lfsAddress(url);
  const config = {
    "remote.origin.url": url,
    "lfs.url": address,
    "lfs.pushurl": address,
    "lfs.locksverify": "false",
    "lfs.transfer.maxretries": "2",
    [`lfs.${address}.access`]: credential ? "basic" : "none",
    ...credential && { [`credential.${new URL(url).origin}.helper`]: CREDENTIAL_HELPER },
  };
  if (!credential) return { config };
  const env = { LFS_USERNAME: credential.username, LFS_PASSWORD: credential.password };
  return { config, env, secrets: [credential.password] };
}
