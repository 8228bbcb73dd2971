import { storeFailure } from "../store/failure.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { jsonLine } from "../system/json.ts";
import { drainLog } from "../system/log.ts";
import { printable } from "../system/text.ts";

export function explained(error: unknown): string {
  const failure = storeFailure(error);
  return failure ? `${failure.problem}: ${failure.fix}` : messageOf(error);
}

/** Ends the process with the code that `main` gives, or with its error. A command that logs JSON fails in it too. */
export async function exitAfter(
  main: Promise<number | void>,
  program: string,
  inJson?: boolean,
): Promise<never> {
  const code = await main.catch((error) => {
    // Whoever was reading has seen enough.
    if (error instanceof Deno.errors.BrokenPipe) return 0;
    for (const reason of error instanceof UsageError ? error.faults : [explained(error)]) {
      const json = jsonLine({ event: "receiver_start_failed", level: "error", reason });
      console.error(inJson ? json : `${program}: ${printable(reason)}`);
    }
    return error instanceof UsageError ? 2 : 1;
  });
  await drainLog();
  Deno.exit(code ?? 0);
}
