// Kills postern while it posts comments. Its limits on writes go by the forge's clock, so that clock runs fast here.
import { setTimeout as sleep } from "node:timers/promises";
import { WRITE_COST } from "../../src/feedback/pace.ts";
import { MINUTE, SECOND } from "../../src/system/clock.ts";
import { answers, isWrite } from "../../tests/feedback/scene.ts";
import { Dice } from "../../tests/simulation/dice.ts";
import { faults } from "../../tests/support/github/mod.ts";
import type { Process } from "../../tests/support/stage.ts";
import { postedTwice, type Result, startYard } from "./yard.ts";

/** A job that leaves a result gets a comment with it. Any other has only its status comment, which is edited. */
const PROGRAM = `
  read -r job
  sleep 0.2
  case $job in *"@agent report"*) echo '{"answer": "The report."}' > "$POSTERN_RESULT" ;; esac`;

/** What happens to a post. */
const FATES = { "answered": 6, "killed, and lost": 1, "killed, and arrived": 2, "killed just after": 1 };
/** After this long without a write, postern is waiting for a claim to run out or for a lost post to show. */
const QUIET = 3 * SECOND;
const LONGER_THAN_THOSE_WAITS = 6 * MINUTE;
/** In a row. After more, what is unanswered will stay so. */
const MOST_QUIET_SPELLS = 10;

export async function commentsTrial(
  store: string,
  size: { requests: number; seed: number },
): Promise<Result> {
  let ahead = 0;
  await using yard = await startYard(store, () => Date.now() + ahead);
  const { stage } = yard;
  const dice = new Dice(size.seed);
  const requests = Array.from({ length: size.requests }, () => ({
    item: stage.repo.openIssue().item,
    wantsReport: dice.chance(2 / 3),
  }));
  const unanswered = (): number[] =>
    requests.filter(({ item, wantsReport }) =>
      !answers(item).some((body: string) => body.includes(wantsReport ? "The report." : "**Succeeded**"))
    ).map(({ item }) => item.number);

  let postern: Process = await stage.serve();
  let lastWrite = Date.now();
  let quietSpells = 0;
  const kills = { "killed, and lost": 0, "killed, and arrived": 0, "killed just after": 0 };
  stage.github.intercept = async (request) => {
    if (!isWrite(request)) return;
    ahead += WRITE_COST;
    quietSpells = 0;
    lastWrite = Date.now();
    if (request.method !== "POST" || !request.endpoint.endsWith("/comments")) return;
    const fate = dice.weighted(FATES);
    if (fate === "answered") return;
    kills[fate]++;
    const victim = postern;
    // While it reads the answer, or stores that it has posted.
    if (fate === "killed just after") return void sleep(dice.below(10)).then(() => victim.stop("SIGKILL"));
    await victim.stop("SIGKILL");
    if (fate === "killed, and lost") return faults.serverError();
  };

  const crashes: string[] = [];
  let isOver = false;
  async function ask(): Promise<void> {
    for (const { item, wantsReport } of requests) {
      const delivery = item.comment(wantsReport ? "@agent report" : "@agent go");
      while (await stage.deliver(delivery).catch(() => 0) !== 202 && !isOver) await sleep(50);
    }
  }
  /** Skips the waits. Once all is answered it skips one more, so that a second comment has its chance. */
  async function restartUntilAnswered(): Promise<void> {
    for (let wasAnswered = false; !isOver; await sleep(20)) {
      if (Date.now() - lastWrite > QUIET) {
        await postern.stop("SIGKILL");
        isOver = wasAnswered || ++quietSpells > MOST_QUIET_SPELLS;
        wasAnswered = unanswered().length === 0;
        ahead += LONGER_THAN_THOSE_WAITS;
      }
      if (postern.code === undefined || isOver) continue;
      if ((await postern.child.status).signal !== "SIGKILL") crashes.push(postern.output.slice(-500));
      postern = stage.spawn(["serve"]);
      await postern.logged("self_identity").catch(() => isOver = crashes.length > 0);
      lastWrite = Date.now();
    }
  }
  yard.work(PROGRAM);
  await Promise.all([ask(), restartUntilAnswered()]);

  const comments: string[] = requests.flatMap(({ item }) => answers(item));
  return {
    counts: { "requests": requests.length, "comments posted": comments.length, ...kills },
    faults: { "unanswered": unanswered(), "comments posted twice": postedTwice(comments), crashes },
  };
}
