import { type Addresses, findItem } from "../addresses.ts";

export const addresses: Addresses = {
  pullMark: "!",
  read(url) {
    const mergeRequest = findItem(url, /^\/(.+?)(?:\/-)?\/merge_requests\/(\d+)/);
    const item = mergeRequest ?? findItem(url, /^\/(.+?)\/-\/(?:issues|work_items)\/(\d+)/);
    if (!item) return undefined;
    // A GitLab of one's own may be served under a path.
    const underPath = url.hostname === "gitlab.com" ? [] : [item.repo.replace(/^[^/]+\//, "")];
    return { repos: [item.repo, ...underPath], number: item.number, mark: mergeRequest ? "!" : "#" };
  },
};
