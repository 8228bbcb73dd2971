// What the git checkout around the working directory has to say, if there is one.
import { dirname, join } from "node:path";
import type { Result } from "../doctor/findings.ts";
import { warn } from "../forges/doctor/finding.ts";
import { listed } from "../doctor/words.ts";
import { ifPresent, readUserFile } from "../system/files.ts";
import type { EnvFile } from "./env-file.ts";

/** `owner/name` from that, a repository's web address or its clone address. */
export function repoName(text: string): string {
  const path = /^\w+:\/\/[^/]+\/([^/]+\/[^/?#]+)|^[^@/]+@[^:/]+:(.+)/.exec(text);
  return (path?.[1] ?? path?.[2] ?? text).replace(/\.git$|\/$/, "");
}

const beside = (env: EnvFile, name: string): string => join(dirname(env.path), name);
const gitEntry = (env: EnvFile): Deno.FileInfo | undefined =>
  ifPresent(() => Deno.statSync(beside(env, ".git")));

/** The repository that `origin` points to, if that is on `host`. */
export function originRepo(env: EnvFile, host: string): string | undefined {
  const config = gitEntry(env)?.isDirectory && readUserFile(beside(env, ".git/config")) || "";
  const url = /\[remote "origin"\][^[]*?^\s*url\s*=\s*(\S+)/m.exec(config)?.[1];
  return url?.includes(host) ? repoName(url) : undefined;
}

/** Warns of `secrets` that the checkout's .gitignore does not name. */
export function unignored(env: EnvFile, secrets: string[]): Result[] {
  if (!gitEntry(env)) return [];
  const patterns = (readUserFile(beside(env, ".gitignore")) ?? "").split("\n")
    .map((line) => RegExp.escape(line.trim().replace(/^(\*\*)?\/|\/$/g, "")).replaceAll("\\*", ".*"));
  const missing = secrets.filter((name) =>
    !patterns.some((pattern) => new RegExp(`^${pattern}$`).test(name))
  );
  if (!missing.length) return [];
  return [
    warn(
      ".gitignore",
      `git could commit ${listed(missing)}`,
      "Keep secrets out of git: list each in .gitignore.",
    ),
  ];
}
