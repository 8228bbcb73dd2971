// What the code hosts of all forges share.
import type { Discussion, Remark, ReviewThread } from "./code-host.ts";
import { ForgeError } from "./forge.ts";

const MOST_REMARKS = 200;
const MOST_THREADS = 300;

/** A repository's page on `site`. Only its name comes from the API, so no answer can send git elsewhere. */
export function pageOf(site: string, name: string): string {
  const parts = name.split("/");
  if (parts.some((part) => /^\.{0,2}$/.test(part))) {
    throw new ForgeError("the forge gave a repository's name that is not a path", "never");
  }
  return `${site}/${parts.map(encodeURIComponent).join("/")}`;
}

const byAge = (a: Remark, b: Remark): number => a.at - b.at;
const lastActive = ({ remarks }: ReviewThread): number => remarks[remarks.length - 1].at;

/** Puts what was read in order, and keeps the newest. `isCut` says that the forge has more than was read. */
export function discussionOf(remarks: Remark[], threads: ReviewThread[], isCut: boolean): Discussion {
  const ordered = threads.filter(({ remarks }) => remarks.length)
    .map((thread) => ({ ...thread, remarks: thread.remarks.toSorted(byAge) }))
    .sort((a, b) => lastActive(a) - lastActive(b));
  return {
    remarks: remarks.toSorted(byAge).slice(-MOST_REMARKS),
    threads: ordered.slice(-MOST_THREADS),
    isCut: isCut || remarks.length > MOST_REMARKS || ordered.length > MOST_THREADS,
  };
}

/** Calls `read` when first asked, and again only after a failure. */
export function once<T>(read: () => Promise<T>): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () =>
    reading ??= read().catch((error) => {
      reading = undefined;
      throw error;
    });
}
