// Which repositories `on.repos` and `--repo` stand for.
import { hasName, sameName } from "../system/text.ts";
import { fullName, type Repo } from "./event.ts";
import type { Policy, Rule } from "./rule.ts";

const patterns = new WeakMap<string[], RegExp>();

/** A `*` stands for any text, so `group/*` reaches into subgroups too. */
function patternOf(scope: string[]): RegExp {
  const entries = scope.map((entry) => entry.split(/\*+/).map(RegExp.escape).join(".*"));
  return new RegExp(`^(?:${entries.join("|")})$`, "i");
}

/** Whether `scope`, a list of names with wildcards, covers `name`. No scope covers everything. */
export const covers = (scope: string[] | undefined, name: string): boolean =>
  !scope || patterns.getOrInsertComputed(scope, patternOf).test(name);

/** A former name counts only where it is written out: a repository that has left `acme/*` has left it. */
export const inScope = (scope: string[] | undefined, repo: Repo): boolean =>
  !scope || covers(scope, fullName(repo)) || (!!repo.alias && hasName(scope, repo.alias));

/** Once a project's issue is placed in a repository, only the rules that run in that one are for it. */
export const runsIn = ({ run }: Rule, { repository }: Repo): boolean =>
  !repository || sameName(repository, run.repository ?? "");

export const appliesTo = ({ on }: Rule, { repos }: Policy, repo: Repo): boolean =>
  inScope(on.repos, repo) && inScope(repos, repo);
