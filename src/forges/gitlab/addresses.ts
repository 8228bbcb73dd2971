import { type Addresses, findItem, findRepo, repoPath } from "../addresses.ts";

/** A GitLab of one's own may be served under a path. */
const namesOf = (path: string, { hostname }: URL): string[] =>
  hostname === "gitlab.com" ? [path] : [path, path.replace(/^[^/]+\//, "")];

export const addresses: Addresses = {
  pullMark: "!",
  publicHost: /^(www\.)?gitlab\.com$/,
  read(url) {
    const mergeRequest = findItem(url, /^\/(.+?)(?:\/-)?\/merge_requests\/(\d+)/);
    const item = mergeRequest ?? findItem(url, /^\/(.+?)(?:\/-)?\/(?:issues|work_items)\/(\d+)/);
    return item && {
      repos: namesOf(item.repo, url),
      number: item.number,
      mark: mergeRequest ? "!" : "#",
      comment: /^#note_(\d+)$/.exec(url.hash)?.[1],
    };
  },
  commentsIn({ anchor, review, lineComments = [] }) {
    return [(anchor as { note: number } | undefined)?.note, review, ...lineComments];
  },
  readRepo(url) {
    // No group or project begins with an underscore, as the pages of Azure do.
    const path = findRepo(url, /^\/(?!.*\/_)([^/]+\/.+?)(?:$|\/-\/)/);
    return path ? namesOf(path, url).filter((name) => name.includes("/")) : [];
  },
  itemPath: (repo, type, number) =>
    `${repoPath(repo)}/-/${type === "issue" ? "issues" : "merge_requests"}/${number}`,
};
