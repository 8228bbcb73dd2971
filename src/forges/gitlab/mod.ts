import * as v from "valibot";
import type { Actor, Event } from "../../gate/event.ts";
import type { Connection, ForgeKind } from "../forge.ts";
import { Id } from "../payload.ts";
import { Rest } from "../rest.ts";
import { isSwitchedOn, needsOf } from "../switches.ts";
import { addresses } from "./addresses.ts";
import { savedPayloads } from "./saved.ts";
import { gitlabReceiver, readVerifier } from "./verify.ts";
import { webhookReader } from "./webhook.ts";

const SWITCHES = { lookups: ["GITLAB_TOKEN"], webhooks: ["GITLAB_WEBHOOK_MODE", "GITLAB_WEBHOOK_SECRET"] };
const DEVELOPER = 30;

const Account = v.object({ id: Id, username: v.string() });
const State = v.nullish(v.string(), "active");
const Member = v.object({ access_level: Id, state: State, membership_state: State });

export const gitlab: ForgeKind = {
  dialect: {
    name: "gitlab",
    jobPrefix: "gl-",
    actions: {
      issue: { close: ["closed"] },
      pull_request: {
        open: ["opened"],
        update: ["pushed", "updated"],
        reopen: ["reopened"],
        approved: ["review"],
        close: ["closed"],
      },
    },
    phrasePlaces: ["comment"],
    pullLabels: "added",
  },
  title: "GitLab",
  addresses,
  savedPayloads,
  route: "/gitlab",
  tokenSettings: ["GITLAB_TOKEN"],
  needs: needsOf(SWITCHES),

  configure(context) {
    if (!isSwitchedOn("gitlab", SWITCHES, context)) return undefined;
    const { settings, rulebook, system, doors } = context;
    const url = settings.url("GITLAB_URL") ?? "https://gitlab.com";
    const api = new Rest(system, `${url}/api/v4`, { "private-token": settings.token("GITLAB_TOKEN")! });
    const verifier = doors.webhook ? readVerifier(settings, system.clock) : undefined;
    const connection: Connection = {
      forge: "gitlab",
      budget: api.budget,
      async identify() {
        const advice = "check GITLAB_TOKEN, which needs the scope read_api, and GITLAB_URL";
        const { id, username } = await api.account("/user", Account, "GitLab", advice);
        return { ids: [id], login: username, source: "token" };
      },
      hasWrite: (event, actor) => hasWrite(api, event, actor),
      async *diagnose() {
        const { diagnose } = await import("./diagnose.ts");
        yield* diagnose(api, rulebook, system.clock.now(), verifier?.mode);
      },
    };
    return {
      name: "gitlab",
      receiver: verifier && gitlabReceiver(verifier, webhookReader(new URL(url).hostname, system.clock)),
      connections: [connection],
    };
  },
};

async function hasWrite(api: Rest, { repo }: Event, { id }: Actor): Promise<boolean> {
  // `all` counts the roles that come from a parent group or an invited one.
  const answer = await api.get(`/projects/${repo.id}/members/all/${id}`);
  // "404 Project Not Found" is about the token, and a 404 without a message is not GitLab's.
  if (answer.status === 404 && /^404 (Member )?Not found$/i.test(answer.message)) return false;
  const member = answer.json(Member);
  return member.access_level >= DEVELOPER && member.state === "active" &&
    member.membership_state === "active";
}
