import { type Addresses, findItem } from "../addresses.ts";

export const addresses: Addresses = {
  pullMark: "!",
  read(url) {
    const workItem = findItem(url, /([^/]+)\/_workitems\/edit\/(\d+)/) ??
      findItem(url, /([^/]+)\/_(?:boards|backlogs|sprints|queries|workitems)\b.*[?&]workitem=(\d+)/);
    if (workItem) return { repos: [workItem.repo], number: workItem.number, mark: "#" };
    const pull = findItem(url, /([^/]+\/_git\/[^/]+)\/pullrequest\/(\d+)/i);
    if (!pull) return undefined;
    const [project, , repo] = pull.repo.split("/");
    // Azure leaves the project out, after the organisation, when the repository has the project's name.
    return { repos: [`${project}/${repo}`, `${repo}/${repo}`], number: pull.number, mark: "!" };
  },
};
