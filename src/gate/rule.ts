import type { ItemType } from "./event.ts";
import { type Kind, KINDS, type PhrasePlace } from "./kinds.ts";

/** How one forge's rules and jobs are spelled. */
export interface Dialect {
  /** `run.kind`, the job's name and its `kind`. */
  name: string;
  jobPrefix: string;
  /** The words of `on.action` in each type of rule, each with the kinds of event it stands for. */
  actions: Record<ItemType, Record<string, Kind[]>>;
  /** The texts in which the forge lets postern hear a phrase. */
  phrasePlaces: PhrasePlace[];
  /** Whether its connections can tell who is in a team. */
  teams?: boolean;
  /** Whether its events say which pull requests are drafts. */
  drafts?: boolean;
  /** Whether postern can read a commit's checks, for `run.untilGreen`. */
  checks?: boolean;
  /** Whether a `pull_request` rule's selectors test the labels present, need one just added, or are refused. */
  pullLabels: "present" | "added" | "refused";
  /** The words of `on.reviewState`, if the forge reports them. */
  reviewStates?: string[];
  /** The only states in which a review fires a `pull_request` rule, if not all do. */
  firingReviewStates?: string[];
  /** Issues belong to a project, so label and comment rules name the job's repository in `run.repository`. */
  projectIssues?: boolean;
}

/** A rule's `on`, as written in triggers.json. */
export interface On {
  type: "label" | "comment" | "pull_request" | "issue";
  action?: string[];
  any?: string[];
  all?: string[];
  none?: string[];
  phrase?: string;
  in?: PhrasePlace[];
  reviewers?: string[];
  assignees?: string[];
  draft?: boolean;
  head?: string[];
  reviewState?: string[];
  number?: number;
  once?: boolean;
  disarmed?: unknown;
  repos?: string[];
  bots?: (string | number)[];
  actors?: string[];
  maxPerDay?: number;
}

/** A rule's `run`. The fields not named here only pass through to the job. */
export interface Run {
  kind: string;
  flow?: string;
  command?: string;
  replicas?: number;
  untilGreen?: number;
  repository?: string;
  [field: string]: unknown;
}

export interface Rule {
  /** The position in triggers.json, counting every entry. */
  index: number;
  /** What the store knows the rule by; it survives reordering the file. */
  id: string;
  dialect: Dialect;
  /** The events that can fire it. */
  topics: Topic[];
  on: On;
  run: Run;
}

export interface Policy {
  rules: Rule[];
  /** Limits every rule to these repositories. */
  repos?: string[];
  /** Whose events are the agent's own: the credential's account, nobody's, or these logins. */
  self: "credential" | "none" | string[];
  maxJobsPerItem: number;
  maxAge: number;
}

export type Topic = `${ItemType}.${Kind}`;

const ITEM_TYPES: ItemType[] = ["issue", "pull_request"];

export const topicOf = (type: ItemType, kind: Kind): Topic => `${type}.${kind}`;

/** The labels that ask for a rule's job, as opposed to those that forbid it. */
export const ownLabels = ({ any = [], all = [] }: On): string[] => [...any, ...all];

/** Whether one of the rule's actions stands for `kind` and nothing else. */
export function hasActionFor(kind: Kind, { on: { type, action = [] }, dialect }: Rule): boolean {
  if (type !== "issue" && type !== "pull_request") return false;
  return action.some((word) => dialect.actions[type][word].every((other) => other === kind));
}

export function topicsOf(on: On, dialect: Dialect): Topic[] {
  switch (on.type) {
    case "label":
      return ["issue.labeled"];
    case "comment": {
      const places = on.in ?? dialect.phrasePlaces;
      const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) =>
        places.some((place) => place === KINDS[kind].text)
      );
      const topics = ITEM_TYPES.flatMap((type) => kinds.map((kind) => topicOf(type, kind)));
      return topics.filter((topic) => topic !== "issue.review");
    }
    case "issue":
    case "pull_request": {
      const { type, action = [] } = on;
      return action.flatMap((word) => dialect.actions[type][word]).map((kind) => topicOf(type, kind));
    }
  }
}

export const WITHDRAWING_TOPICS: ReadonlySet<Topic> = new Set(
  ITEM_TYPES.flatMap((type) => [topicOf(type, "closed"), topicOf(type, "unlabeled")]),
);

/** The events that can withdraw a rule's waiting job. */
function withdrawingTopics({ topics, on, run }: Rule): Topic[] {
  return ITEM_TYPES.flatMap((type) => {
    const asking = topics.filter((topic) => topic.startsWith(type) && topic !== topicOf(type, "closed"));
    // A follow-up is on the agent's pull request, wherever the request was made.
    const followsUp = type === "pull_request" && run.untilGreen;
    if (!asking.length) return followsUp ? [topicOf(type, "closed")] : [];
    const byLabel = ownLabels(on).length > 0;
    return byLabel ? [topicOf(type, "closed"), topicOf(type, "unlabeled")] : [topicOf(type, "closed")];
  });
}

/** What starts or withdraws the jobs of one forge's rules; the doors skip everything else. */
export const wantedTopics = (rules: Rule[], forge: string): Set<Topic> =>
  new Set(
    rules.filter((rule) => rule.dialect.name === forge)
      .flatMap((rule) => [...rule.topics, ...withdrawingTopics(rule)]),
  );
