// What the git checkout around the working directory has to say, if there is one.
import { dirname, join } from "node:path";
import { type Finding, warn } from "../forges/doctor/finding.ts";
import { ifPresent, readUserFile } from "../system/files.ts";
import { listed } from "../system/text.ts";

interface FileInCheckout {
  path: string;
}

/**
 * `owner/name` from that, a repository's web address or its clone address. `site` may have a path of its own, and
 * with `nested` an owner may too.
 */
export function repoName(text: string, { site = "", nested = false } = {}): string {
  const url = /^\w+:\/\//.test(text) ? URL.parse(text) : null;
  const base = URL.parse(site)?.pathname.replace(/\/?$/, "/") ?? "/";
  const path = url?.pathname.slice(url.pathname.startsWith(base) ? base.length : 1);
  const named = nested ? path?.split("/-/")[0] : path?.split("/").slice(0, 2).join("/");
  return (named ?? text.replace(/^[^@/]+@[^:/]+:/, "")).replace(/\.git$|\/$/, "");
}

const beside = ({ path }: FileInCheckout, name: string): string => join(dirname(path), name);
const gitEntry = (file: FileInCheckout): Deno.FileInfo | undefined =>
  ifPresent(() => Deno.statSync(beside(file, ".git")));

/** The address of `origin`, if that is on `host`. */
export function originOn(file: FileInCheckout, host: string): string | undefined {
  const config = gitEntry(file)?.isDirectory && readUserFile(beside(file, ".git/config")) || "";
  const url = /\[remote "origin"\][^[]*?^\s*url\s*=\s*(\S+)/m.exec(config)?.[1];
  return url?.includes(host) ? url : undefined;
}

/** Warns of `secrets` that the checkout's .gitignore does not name. */
export function unignored(file: FileInCheckout, secrets: string[]): Finding[] {
  if (!gitEntry(file)) return [];
  const patterns = (readUserFile(beside(file, ".gitignore")) ?? "").split("\n")
    .map((line) => RegExp.escape(line.trim().replace(/^(\*\*)?\/|\/$/g, "")).replaceAll("\\*", ".*"))
    .map((pattern) => new RegExp(`^${pattern}$`));
  const missing = secrets.filter((name) => !patterns.some((pattern) => pattern.test(name)));
  const fix = "Keep secrets out of git: list each in .gitignore.";
  return missing.length ? [warn(".gitignore", `git could commit ${listed(missing)}`, fix)] : [];
}
