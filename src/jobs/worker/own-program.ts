// `postern-work -- PROGRAM`: the operator's own program, which runs as the operator.
import { resolve } from "node:path";
import { lineOf } from "../../store/embedded/lines.ts";
import { jobVariables } from "./environment.ts";
import { fileNameOf } from "./output.ts";
import { takeResult } from "./result-file.ts";
import type { Runner } from "./runner.ts";
import { withoutSecrets } from "./secrets.ts";

const RESULTS = ".postern/results";

/** `secrets` are kept out of what is stored of its output and its result. */
export function ownProgram(command: string[], env: Record<string, string>, secrets: string[]): Runner {
  let hasFolder = false;
  return async ({ job, message, output, timeout, stop, run }) => {
    if (!hasFolder) Deno.mkdirSync(RESULTS, { recursive: true, mode: 0o700 });
    hasFolder = true;
    output.tail.hide(() => secrets);
    const resultFile = resolve(RESULTS, `${fileNameOf(job.id)}.${job.attempts}.json`);
    const { failure } = await run({
      command,
      env: { ...env, ...jobVariables(job, message), POSTERN_RESULT: resultFile },
      input: lineOf(message),
      read: (chunks) => output.copy(chunks),
      timeout,
      stop,
    });

    const given = takeResult(resultFile, output);
    if (!given) return { failure };
    const [answer, url] = [given.answer, given.url].map((text) => text && withoutSecrets(text, secrets));
    const costUsd = given.costUsd === undefined ? undefined : given.costUsd + (job.result?.costUsd ?? 0);
    return { failure, result: failure ? { costUsd } : { answer, url, costUsd } };
  };
}
