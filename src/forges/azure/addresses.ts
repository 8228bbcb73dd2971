import { type Addresses, findItem, findRepo, repoPath } from "../addresses.ts";

/** Azure leaves the project out, after the organisation, when the repository has the project's name. */
function namesOf(gitPath: string): string[] {
  const [project, , repo] = gitPath.split("/");
  return [`${project}/${repo}`, `${repo}/${repo}`];
}

export const addresses: Addresses = {
  pullMark: "!",
  read(url) {
    const workItem = findItem(url, /([^/]+)\/_workitems\/edit\/(\d+)/) ??
      findItem(url, /([^/]+)\/_(?:boards|backlogs|sprints|queries|workitems)\b.*[?&]workitem=(\d+)/);
    if (workItem) return { repos: [workItem.repo], number: workItem.number, mark: "#" };
    const pull = findItem(url, /([^/]+\/_git\/[^/]+)\/pullrequest\/(\d+)/i);
    return pull && { repos: namesOf(pull.repo), number: pull.number, mark: "!" };
  },
  readRepo(url) {
    const gitPath = findRepo(url, /([^/]+\/_git\/[^/]+)/);
    if (gitPath) return namesOf(gitPath);
    const project = findRepo(url, /([^/]+)\/_(?:boards|backlogs|sprints|queries|workitems)\b/);
    return project ? [project] : [];
  },
  itemPath(name, type, number) {
    const [project, repo] = repoPath(name).split("/");
    return type === "issue"
      ? `${project}/_workitems/edit/${number}`
      : `${project}/_git/${repo}/pullrequest/${number}`;
  },
};
