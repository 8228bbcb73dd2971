// What a worker asks for. `repo.git` is there if a test has put real git behind the repository.
import { json, linked, notFound, refuse } from "./reply.ts";
import { pullRow } from "./rows.ts";

const openPulls = (repo) => repo.items.filter((item) => item.isPull && item.open);

export const codeRoutes = {
  "GET /repos/{repo}/pulls"(request) {
    const { repo, query, now } = request;
    const pulls = query.get("state") === "all" ? repo.items.filter((item) => item.isPull) : openPulls(repo);
    return linked(request, pulls.reverse(), (pull) => pullRow(pull, now));
  },

  /** Forgejo opens one even if its branch has no new commit. */
  "POST /repos/{repo}/pulls"({ world, repo, now, body: { head: branch, base, title, body } }) {
    if (!title) return refuse(422, "[Title]: Required");
    if (branch === base) {
      return refuse(422, "Invalid PullRequest: There are no changes between the head and the base");
    }
    if (repo.git && ![branch, base].every(repo.git.tip)) return notFound();
    const other = openPulls(repo).find((pull) =>
      pull.headRepo === repo && pull.branch === branch && pull.base === base
    );
    if (other) {
      return refuse(
        409,
        `pull request already exists for these targets [id: ${other.id}, issue_id: ${other.number}]`,
      );
    }
    const opened = repo.openPull({
      by: world.agent,
      title,
      body: body ?? "",
      branch,
      base,
      sha: repo.git?.tip(branch),
    });
    world.caused.push(opened);
    return json(pullRow(opened.item, now), 201);
  },
};
