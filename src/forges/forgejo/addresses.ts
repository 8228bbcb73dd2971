import { type Addresses, hubAddresses, repoPath } from "../addresses.ts";

export const addresses: Addresses = {
  ...hubAddresses,
  publicHost: /^(codeberg\.org|gitea\.com)$/,
  // A review's own id is in no address: its summary is a comment too.
  commentsIn: ({ anchor, lineComments = [] }) => [anchor, ...lineComments],
  itemPath: (repo, type, number) => `${repoPath(repo)}/${type === "issue" ? "issues" : "pulls"}/${number}`,
};
