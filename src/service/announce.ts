// The first lines of output: who postern is, what it watches and where jobs go.
import { type Connection, type Identity, nameOf } from "../forges/forge.ts";
import { kindNamed } from "../forges/registry.ts";
import type { Policy } from "../gate/rule.ts";
import { SECOND } from "../system/clock.ts";
import type { Log } from "../system/log.ts";
import { plural } from "../system/text.ts";
import { VERSION } from "../version.ts";
import { idleRules } from "./deployment.ts";
import type { Plan } from "./plan.ts";

const MOST_NAMED = 5;

export function announceStart(plan: Plan, destination: string, log: Log): void {
  const { mode, rulebook: { source, policy: { rules } }, pollInterval: interval, forges, connections } = plan;
  log.info("postern_started", {
    message: `postern ${VERSION}: ${plural(rules.length, "rule")} from ${source}; jobs go to ${destination}`,
    version: VERSION,
    rules: rules.length,
    queue: destination,
  });
  for (const connection of connections.filter(({ polling }) => polling)) {
    const repos = connection.polling?.repos;
    const where = connections.length > 1 ? ` on ${nameOf(connection)}` : "";
    const named = repos && repos.length <= MOST_NAMED;
    const what = !repos
      ? "the App's repositories"
      : named
      ? repos.join(", ")
      : `${repos.length} repositories`;
    log.info("poller_started", {
      message: `polling ${what}${where} ${mode === "once" ? "once" : `every ${interval / SECOND} s`}`,
      forge: connection.forge,
      repos: repos?.length,
      intervalSeconds: interval / SECOND,
    });
  }
  for (const { name } of forges.filter((forge) => mode === "run" && !forge.receiver)) {
    const message = `no webhook secret, so ${
      forges.length > 1 ? `${kindNamed(name).title} is only polled` : "polling alone"
    }`;
    log.info("webhooks_off", { message });
  }
  announceRules(plan, log);
}

export function announceRules(plan: Plan, log: Log): void {
  const { source, policy } = plan.rulebook;
  if (!policy.rules.length) {
    log.warn("triggers_empty", { message: `${source} has no live rule, so nothing can fire` });
  }
  for (const idle of idleRules(plan)) log.warn("forge_not_configured", idle);
}

export function announceListening({ hostname, port }: Deno.NetAddr, plan: Plan, log: Log): void {
  const { storage, forges } = plan;
  const routes = forges.filter((forge) => forge.receiver)
    .map(({ name }) => kindNamed(name).route ?? `/api/webhook/${name}`);
  log.info("receiver_started", {
    message: `receiving webhooks on ${hostname}:${port} at ${routes.join(", ")}`,
    port,
    bind: hostname,
    valkey: storage.kind === "valkey" ? storage.address.label : undefined,
  });
}

export function announceIdentity(
  connection: Connection,
  { ids, login, source }: Identity,
  { self }: Policy,
  log: Log,
): void {
  const guard = self === "credential"
    ? "whose own events start nothing"
    : self === "none"
    ? "whose own events can start jobs"
    : "and ignoring the events of POSTERN_SELF";
  log.info("self_identity", {
    message: `signed in to ${nameOf(connection)} as ${login}, ${guard}`,
    forge: connection.forge,
    id: ids[0],
    source,
  });
}
