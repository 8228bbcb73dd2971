// What a worker asks for. `repo.git` is there if a test has put real git behind the repository.
import * as rows from "./rows.ts";

const refuse = (status, message) => Response.json({ message }, { status });

export const codeRoutes = ({ page, shown }) => ({
  /** A note joins a thread by `replyTo`, and `resolved` on its first note resolves it. */
  "GET /projects/{project}/{type}/{iid}/discussions"(request) {
    const threads = Map.groupBy(shown(request, request.item.notes), (note) => note.replyTo ?? note);
    return page(request, [...threads], ([first, notes]) => ({
      id: first.id.toString(16).padStart(40, "0"),
      individual_note: notes.length === 1 && !first.position,
      notes: notes.map((note) => ({
        ...rows.noteRow(note),
        ...first.position && { resolved: !!first.resolved },
      })),
    }));
  },

  "GET /projects/{project}/repository/compare"({ repo, url: { searchParams } }) {
    if (!repo.git) return refuse(404, "404 Ref Not Found");
    const files = repo.git.diff(searchParams.get("from"), searchParams.get("to"));
    return Response.json({
      diffs: files.map(({ path, diff }) => ({ old_path: path, new_path: path, diff })),
    });
  },

  /** GitLab opens one even if its branch has no new commit. */
  "POST /projects/{project}/merge_requests"({ world, repo, body }) {
    const { source_branch: branch, target_branch: base, title, description = "" } = body;
    if (!repo.canWrite(world.agent)) return refuse(403, "403 Forbidden");
    if (!title || title.length > 255) return refuse(400, { title: ["is invalid"] });
    const missing = repo.git && [branch, base].find((name) => !repo.git.tip(name));
    if (missing) {
      return refuse(400, { [missing === base ? "target_branch" : "source_branch"]: ["does not exist"] });
    }
    const other = repo.pulls.find((pull) =>
      pull.state.open && pull.headRepo === repo && pull.branch === branch && pull.base === base
    );
    if (other) {
      return refuse(409, [
        `Another open merge request already exists for this source branch: !${other.number}`,
      ]);
    }
    const [text, command] = [description.replaceAll("\r", ""), /^\/\w+(?: .*)?$/gm];
    world.quickActions.push(...text.match(command) ?? []);
    const sha = repo.git?.tip(branch);
    const opened = repo.openPull({
      by: world.agent,
      title,
      body: text.replace(command, ""),
      branch,
      base,
      sha,
    });
    world.caused.push(opened);
    return Response.json(rows.itemRow(opened.item, opened.item.state), { status: 201 });
  },
});
