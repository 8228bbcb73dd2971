import type { JobResult } from "./result.ts";

const LONGEST = 2000;

/** A result's `url`, if it is fit to show: a web address, encoded, and without a password. */
export function linkOf({ url = "" }: JobResult = {}): string | undefined {
  const link = URL.parse(url);
  if (link?.protocol !== "https:" && link?.protocol !== "http:") return undefined;
  link.username = link.password = "";
  return link.href.length <= LONGEST ? link.href : undefined;
}
