import { type Addresses, hubAddresses, repoPath } from "../addresses.ts";

export const addresses: Addresses = {
  ...hubAddresses,
  itemPath: (repo, type, number) => `${repoPath(repo)}/${type === "issue" ? "issues" : "pulls"}/${number}`,
};
