import { type Addresses, findItem, findRepo, repoPath } from "../addresses.ts";

/** Azure leaves the project out, after the organisation, when the repository has the project's name. */
function namesOf(gitPath: string): string[] {
  const [project, , repo] = gitPath.split("/");
  return [`${project}/${repo}`, `${repo}/${repo}`];
}

export const addresses: Addresses = {
  pullMark: "!",
  publicHost: /^dev\.azure\.com$|\.visualstudio\.com$/,
  usualForm: (url) => new URL(url.href.replace(/\/\/([\w-]+)\.visualstudio\.com\//, "//dev.azure.com/$1/")),
  read(url) {
    const workItem = findItem(url, /([^/]+)\/_workitems\/edit\/(\d+)/) ??
      findItem(url, /([^/]+)\/_(?:boards|backlogs|sprints|queries|workitems)\b.*[?&]workitem=(\d+)/);
    if (workItem) {
      const comment = /^#(\d+)$/.exec(url.hash)?.[1];
      return { repos: [workItem.repo], number: workItem.number, mark: "#", comment };
    }
    const pull = findItem(url, /([^/]+\/_git\/[^/]+)\/pullrequest\/(\d+)/i);
    const comment = url.searchParams.get("discussionId") ?? undefined;
    return pull && { repos: namesOf(pull.repo), number: pull.number, mark: "!", comment };
  },
  // On a pull request, an address points to a whole thread.
  commentsIn({ anchor }) {
    const { thread, comment } = (anchor ?? {}) as { thread?: number; comment?: number };
    return [thread ?? comment];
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
