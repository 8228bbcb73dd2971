/**
 * A simulated GitLab: REST and webhooks over one world, in process or on loopback. Its verbs are the simulated
 * GitHub's.
 *
 * ```ts ignore
 * const gitlab = new GitLab({ now: clock.real });
 * const { item } = gitlab.createRepo("acme/apps/web").openIssue({ by: gitlab.stranger });
 * const labeled = item.label("agent", { by: gitlab.writer });
 * await app.fetch(gitlab.signedRequest("http://127.0.0.1/gitlab", labeled));
 * ```
 *
 * Each action returns the delivery that it causes, and sends nothing. Shapes and quirks follow GitLab's
 * documentation and source: a label or a note moves `updated_at` at most once a minute, edits and pushes leave
 * system notes, and a moved issue's rows are copied under new ids.
 *
 * @module
 */
export { faults } from "../../../support/github/faults.ts";
export { GitLab } from "./gitlab.ts";
