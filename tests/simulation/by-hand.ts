// An operator runs `postern request`, where `why` offers it.
import { Args } from "../../src/cli/command.ts";
import { COMMANDS } from "../../src/cli/commands.ts";
import { requestJob } from "../../src/cli/request/request.ts";
import { Settings } from "../../src/config/settings.ts";
import { includesName } from "./model/past.ts";

const REQUEST = COMMANDS.find(({ name }) => name === "request");

/** The command is offered for an open item that has a rule's label, and whoever asks can see whether it is one. */
export function mayBeRequested({ setup: { rules } }, { source, isPull }) {
  const labels = source.state.labels.map((label) => label.name ?? label);
  const has = (name) => includesName(labels, name);
  return source.state.open &&
    rules.some(({ on: { type, any = [], all = [], none = [] } }) =>
      type === (isPull ? "pull_request" : "label") && [...any, ...all].some(has) && all.every(has) &&
      !none.some(has)
    );
}

/** It is a process of its own, so it takes no turns. Resolves to its error's message, if it has one. */
export async function requestByHand(run, name) {
  const { monotonic, sleep } = run.clock;
  const clock = { now: () => run.clock.now() + run.clockError, monotonic, sleep };
  const system = { clock, log: { info() {}, warn() {} }, fetch: run.server.fetch };
  const settings = new Settings({ ...run.configuration(false).env, POSTERN_FEEDBACK: "off" });
  const context = { store: run.store, settings, system, print() {} };
  run.count("requests by hand");
  const done = requestJob(new Args(REQUEST, [name, "--yes"]), context);
  return await run.scheduler.finish(done.then(() => undefined, ({ message }) => message));
}
