// postern request.
import { loadSettings, readValue, type Settings } from "../../config/settings.ts";
import { FeedbackLoop } from "../../feedback/loop.ts";
import { readFeedbackMode } from "../../feedback/mode.ts";
import type { CurrentItem } from "../../forges/current-item.ts";
import { sharePause } from "../../forges/shared-pause.ts";
import type { Event } from "../../gate/event.ts";
import { lastInstance, liveInstances } from "../../health/heartbeat.ts";
import type { Decision } from "../../history/decision.ts";
import { Intake } from "../../intake/intake.ts";
import { itemName } from "../../reports/subject.ts";
import type { Dialogue } from "../../setup/dialogue.ts";
import type { Store } from "../../store/store.ts";
import { wholeSecond } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { withStore } from "../existing-store.ts";
import { applyTriggersFlag } from "../flags.ts";
import { print } from "../print.ts";
import { QUIET } from "../quiet.ts";
import { terminalDialogue } from "../setup/terminal.ts";
import { type Choice, chooseRule } from "./choose-rule.ts";
import { deploymentFor } from "./deployment.ts";
import { findItem, readFrom } from "./find-item.ts";
import { operatorIn } from "./operator.ts";
import { outcomeLines } from "./outcome.ts";
import { itemLines } from "./show-item.ts";

/** What the command works with. */
export interface RequestContext {
  store: Store;
  settings: Settings;
  system: System;
  ask: Dialogue["ask"];
  print(lines: string[]): void;
}

export function request(args: Args): Promise<number> {
  if (!args.operands.length) throw new UsageError("name an item, as in: postern request acme/web#42");
  applyTriggersFlag(args);
  const settings = loadSettings(args.settings);
  const { ask } = terminalDialogue(true);
  return withStore((store) => requestJob(args, { store, settings, system: QUIET, ask, print }), settings);
}

/** Resolves to 0 if a job now serves the request. */
export async function requestJob(
  args: Args,
  { store, settings, system, ask, print }: RequestContext,
): Promise<number> {
  const [[running], last] = await Promise.all([
    liveInstances(store, system.clock.now()),
    lastInstance(store),
  ]);
  const flow = args.one("flow")?.trim();
  const given = args.has("label") || args.has("triggers") ? { labels: args.all("label"), flow } : undefined;
  const modeGiven = settings.text("POSTERN_FEEDBACK") ?? last?.feedback?.mode;
  const mode = readValue("POSTERN_FEEDBACK", modeGiven, readFeedbackMode);
  const { rulebook, forges, connections } = deploymentFor(settings, system, {
    given,
    running: running?.rules,
    last: last?.rules,
  });
  await Promise.all(connections.map(({ budget }) => sharePause(store, budget, system.clock)));

  const ruled = forges.filter(({ name }) => rulebook.topics(name).size);
  const found = await findItem(ruled.length ? ruled : forges, args.operands[0]);
  const subjects = found.places.map((place) => ({ ...place, forge: found.forge.name, item: found.item }));
  const { type, number, head } = found.item;
  const name = itemName({ forge: found.forge.name, repo: found.places[0].repo.name, type, number }) ?? "";
  requireOpen(name, found);
  if (head && !head.sha) throw new Error(`the forge does not show the head commit of ${name} yet; try again`);
  const choice = chooseRule(name, subjects, rulebook.policy, flow);
  print(itemLines(name, choice));

  if (!args.has("yes")) {
    if (!ask) throw new UsageError("no job was started: without a terminal, add --yes to approve the item");
    if (!/^y(es)?$/i.test(await ask({ text: "Start a job for exactly this? [y/N]" }))) {
      print(["No job was started."]);
      return 1;
    }
    // Whatever else has changed meanwhile, the job carries what was shown.
    requireOpen(name, await readFrom(found.connection, found.address));
  }

  const intake = new Intake(store, rulebook, forges, system);
  // A postern that keeps running answers on the item itself.
  const feedback = new FeedbackLoop({
    mode: running && running.mode !== "once" ? "off" : mode,
    forges,
    store,
    rulebook,
    system,
  });
  await feedback.startDueCalls();
  const decision = await submit(intake, eventFor(choice, found.readAt));
  print((await outcomeLines(store, name, decision)).map(printable));
  await feedback.drain(new AbortController().signal);
  return decision?.outcome === "queued" || decision?.outcome === "coalesced" ? 0 : 1;
}

function requireOpen(name: string, current: CurrentItem | undefined): void {
  if (current?.state === "open") return;
  const advice = current?.state === "closed" ? "; reopen it, and ask again" : "";
  throw new Error(`${name} is ${current?.state ?? "gone"}, so it gets no job${advice}`);
}

/** It is dated when the item was read, so that a close or a label's removal since then withdraws it. */
function eventFor({ subject, rule }: Choice, readAt: number): Event {
  const id = `request-${crypto.randomUUID().slice(-12)}`;
  return {
    ...subject,
    door: "command",
    delivery: id,
    id,
    kind: "requested",
    chosenRule: rule.id,
    trigger: { event: "postern", action: "request" },
    at: wholeSecond(readAt),
    actor: operatorIn(Deno.env.toObject()),
  };
}

/** `undefined` if the request is stored, and could not be decided yet. */
async function submit(intake: Intake, event: Event): Promise<Decision | undefined> {
  const admission = await intake.admit(event);
  const decision = admission.stored ? await admission.settled : undefined;
  await intake.journal.flush();
  if (!admission.stored) throw new Error(`the rules gave it no job (${admission.reason})`);
  return decision;
}
