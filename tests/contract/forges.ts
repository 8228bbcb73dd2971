// Everything that differs between the simulated forges. They share their people and their verbs already.
import { Forgejo } from "../forges/support/forgejo/mod.ts";
import { GitLab } from "../forges/support/gitlab/mod.ts";
import { GitHub, signedRequest } from "../support/github/mod.ts";
import { SECRET } from "../support/site.ts";

/**
 * - `reposSetting` names what is polled.
 * - `words` has its word for each of GitHub's actions that it calls otherwise.
 * - `lacks` has what it cannot do, each with the reason.
 */
export const FORGES = {
  github: {
    Server: GitHub,
    route: "/api/webhook/github",
    reposSetting: "POLL_REPOS",
    api: (server) => ({ GITHUB_API_URL: server.url, GITHUB_PAT: server.token }),
    webhook: () => ({ WEBHOOK_SECRET: SECRET }),
    sign: (_server, url, delivery) => signedRequest(url, delivery, { secret: SECRET }),
    reactions: (thing) => thing.reactions.contents,
    words: {},
    lacks: {},
  },
  gitlab: {
    Server: GitLab,
    route: "/gitlab",
    reposSetting: "GITLAB_POLL_REPOS",
    api: ({ env: { GITLAB_URL, GITLAB_TOKEN } }) => ({ GITLAB_URL, GITLAB_TOKEN }),
    webhook: ({ env: { GITLAB_WEBHOOK_MODE, GITLAB_WEBHOOK_SECRET } }) => (
      { GITLAB_WEBHOOK_MODE, GITLAB_WEBHOOK_SECRET }
    ),
    sign: (server, url, delivery) => server.signedRequest(url, delivery),
    reactions: (thing) => thing.awards.map(({ name }) => name),
    words: {
      opened: "open",
      labeled: "update",
      synchronize: "update",
      reopened: "reopen",
      closed: "close",
      review_submitted: "approved",
    },
    lacks: {
      reviewVerdicts: "of all reviews, only an approval is an event",
      triagersWhoEdit: "only a Maintainer can edit somebody else's comment",
      closeByMerge: "a merge is no close",
    },
  },
  forgejo: {
    Server: Forgejo,
    route: "/forgejo",
    reposSetting: "FORGEJO_POLL_REPOS",
    api: ({ env: { FORGEJO_URL, FORGEJO_TOKEN } }) => ({ FORGEJO_URL, FORGEJO_TOKEN }),
    webhook: ({ env: { FORGEJO_WEBHOOK_SECRET } }) => ({ FORGEJO_WEBHOOK_SECRET }),
    sign: (server, url, delivery) => server.signedRequest(url, delivery),
    reactions: (thing) => [...thing.reactions].map((reaction) => reaction.split(" ")[1]),
    words: { labeled: "label_updated", synchronize: "synchronized" },
    lacks: {},
  },
};

export const FORGE_NAMES = Object.keys(FORGES);
