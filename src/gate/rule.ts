import type { ItemType } from "./event.ts";
import type { Kind, PhrasePlace } from "./kinds.ts";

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
  /** Whether a `pull_request` rule's selectors test the labels present, need one just added, or are refused. */
  pullLabels: "present" | "added" | "refused";
  /** The words of `on.reviewState`, if the forge reports them. */
  reviewStates?: string[];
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
  reviewState?: string[];
  number?: number;
  once?: boolean;
  disarmed?: unknown;
  repos?: string[];
  bots?: (string | number)[];
}

/** A rule's `run`. The fields not named here only pass through to the job. */
export interface Run {
  kind: string;
  flow?: string;
  command?: string;
  replicas?: number;
  repository?: string;
  [field: string]: unknown;
}

export interface Rule {
  /** The position in triggers.json, counting every entry. */
  index: number;
  /** What the store knows the rule by; it survives reordering the file. */
  id: string;
  dialect: Dialect;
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

function topicsOf({ on, dialect }: Rule): Topic[] {
  switch (on.type) {
    case "label":
      return ["issue.labeled"];
    case "comment":
      return ["issue.comment", "pull_request.comment"];
    case "issue":
      return ["issue.closed"];
    case "pull_request":
      return on.action!.flatMap((word) => dialect.actions.pull_request[word])
        .map((kind): Topic => `pull_request.${kind}`);
  }
}

/** What the rules of one forge listen for; the doors skip everything else. */
export const wantedTopics = (rules: Rule[], forge: string): Set<Topic> =>
  new Set(rules.filter((rule) => rule.dialect.name === forge).flatMap(topicsOf));
