import * as v from "valibot";
import type { Topic } from "../../gate/rule.ts";
import { DAY } from "../../system/clock.ts";
import { type Examination, fail, feedbackNeeds, type Finding, warn } from "../doctor/finding.ts";
import { isDenied } from "../hooks.ts";
import type { Rest } from "../rest.ts";
import type { Lack, Purpose } from "../setup.ts";
import { hasWrite } from "./members.ts";
import { User } from "./rows.ts";
import type { Mode } from "./verify.ts";

const EXPIRY_WARNING = 14 * DAY;

const Token = v.object({ scopes: v.array(v.string()), expires_at: v.nullish(v.string()) });

/** `undefined` for a kind of token that cannot describe itself. */
async function readToken(api: Rest): Promise<v.InferOutput<typeof Token> | undefined> {
  const answer = await api.get("/personal_access_tokens/self");
  return answer.status === 200 ? answer.json(Token) : undefined;
}

export async function* diagnose(api: Rest, examination: Examination, mode?: Mode): AsyncGenerator<Finding> {
  const subject = "gitlab";
  const token = await readToken(api);
  if (token) {
    const { scopes, expires_at: expiry } = token;
    if (!scopes.includes("read_api") && !scopes.includes("api")) {
      const fix = "Make a token with the scope read_api, and put it in GITLAB_TOKEN.";
      return yield fail(subject, "the token cannot read who is a member", fix);
    }
    if (expiry && Date.parse(expiry) - api.budget.now() < EXPIRY_WARNING) {
      const fix = "Rotate it, and put the new one in GITLAB_TOKEN.";
      yield warn(subject, `the token expires on ${expiry}`, fix);
    }
    if (!scopes.includes("api")) yield feedbackNeeds(examination, "feedback", "the scope api");
  }
  if (mode === "token") {
    const fix =
      "On GitLab 19.0 or later, give the webhook a signing token and set GITLAB_WEBHOOK_MODE=signature.";
    yield warn(subject, "deliveries carry the secret itself, and are not signed", fix);
  }
}

/** What the token cannot read in one project. */
export async function* checkRepository(api: Rest, name: string, topics: Set<Topic>): AsyncGenerator<Finding> {
  async function sees(list: string): Promise<boolean> {
    const answer = await api.get(`/projects/${encodeURIComponent(name)}/${list}?per_page=1`);
    // Any other failure throws.
    return !isDenied(answer) && !!answer.json(v.array(v.unknown()));
  }
  const fix = "Add the token's account to the project as a Reporter or above.";
  if (!await sees("members/all")) return yield fail(name, "the token cannot see its members", fix);
  if ([...topics].some((topic) => topic.startsWith("pull_request.")) && !await sees("merge_requests")) {
    yield warn(name, "the token cannot see its merge requests, or they are switched off", fix);
  }
}

export type LackFinder = (project: string, purpose: Purpose) => Promise<Lack[]>;

/** It asks about the token once, and about the account's role in each project. */
export function lackFinder(api: Rest): LackFinder {
  let own: Promise<[{ id: number | string }, { scopes: string[] } | undefined]> | undefined;
  return async (name, purpose) => {
    const project = encodeURIComponent(name);
    if (purpose === "checks") {
      if ((await api.get(`/projects/${project}/pipelines?per_page=1`)).status !== 403) return [];
      const fix = "Turn on CI/CD there, and make the token's account a Developer or above.";
      return [{ problem: `the token cannot see the pipelines of ${name}`, fix }];
    }
    const [{ id }, token] = await (own ??= Promise.all([api.json("/user", User), readToken(api)]));
    const lacks: Lack[] = [];
    if (token && !token.scopes.includes("api")) {
      lacks.push({ problem: "the token lacks the scope api", fix: "Put one that has it in GITLAB_TOKEN." });
    }
    if (!await hasWrite(api, { id: project }, { id })) {
      const fix = "Make it a Developer or above.";
      lacks.push({ problem: `the token's account may not push to ${name}`, fix });
    }
    return lacks;
  };
}
