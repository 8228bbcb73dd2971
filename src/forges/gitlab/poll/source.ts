import * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import { type Kind, KINDS } from "../../../gate/kinds.ts";
import type { Topic } from "../../../gate/rule.ts";
import { hasStatus } from "../../http.ts";
import { eachRow } from "../../odd-rows.ts";
import { Time } from "../../payload.ts";
import type { Listed, Source } from "../../polling/source.ts";
import { PACED, type Rest } from "../../rest.ts";
import { COLLECTIONS, Project } from "../rows.ts";
import { changedItems, readHints } from "./lists.ts";
import type { ProjectState } from "./state.ts";
import { timelines, timelinesName, topicFloor } from "./timelines.ts";

const TYPES: ItemType[] = ["issue", "pull_request"];

const Projects = eachRow(v.object({ ...Project.entries, created_at: Time }));

const topicsOn = (type: ItemType): Topic[] =>
  (Object.keys(KINDS) as Kind[]).map((kind): Topic => `${type}.${kind}`);

export const gitlabSource = (api: Rest, host: string): Source<ProjectState> => ({
  host,
  feeds: TYPES.flatMap((type) => [
    changedItems(api, type),
    timelines(api, host, type),
    ...topicsOn(type).map((topic) => topicFloor(type, topic)),
  ]),
  feedsFor: (topics) =>
    new Set(TYPES.flatMap((type) => {
      const wanted = topicsOn(type).filter((topic) => topics.has(topic));
      return wanted.length ? [COLLECTIONS[type], timelinesName(type), ...wanted] : [];
    })),
  newState: (name) => ({
    name,
    cursors: {},
    failures: {},
    floors: {},
    stirred: { issue: {}, pull_request: {} },
  }),
  async resolve(name) {
    // GitLab answers to a project's former names too.
    const { id } = await api.json(`/projects/${encodeURIComponent(name)}`, Project, PACED);
    return { id: String(id) };
  },
  reposOf: (owner) => projectsOf(api, owner),
  hints: (repos, since, log) => readHints(api, repos, since, log),
});

async function projectsOf(api: Rest, owner: string): Promise<Listed[]> {
  const query = "archived=false&simple=true&order_by=id&sort=asc&per_page=100";
  const path = `${encodeURIComponent(owner)}/projects?${query}`;
  const projects = await api.list(`/groups/${path}&include_subgroups=true&with_shared=false`, Projects, PACED)
    .catch((error) => {
      if (!hasStatus(error, 404) || owner.includes("/")) throw error;
      return api.list(`/users/${path}`, Projects, PACED);
    });
  return projects.map(({ id, path_with_namespace: name, created_at }) => (
    { name, ids: { id: String(id) }, createdAt: created_at }
  ));
}
