// `postern-work -- PROGRAM`: the operator's own program, which runs as the operator.
import { resolve } from "node:path";
import { lineOf } from "../../store/embedded/lines.ts";
import { jobVariables } from "./environment.ts";
import { fileNameOf } from "./output.ts";
import { takeResult } from "./result-file.ts";
import type { Runner } from "./runner.ts";
import { secretsIn, withoutSecrets } from "./secrets.ts";

const RESULTS = ".postern/results";

export function ownProgram(command: string[], env: Record<string, string>, passed: string[]): Runner {
  const secrets = secretsIn(env, passed);
  let hasFolder = false;
  return async ({ job, message, output, timeout, stop, run }) => {
    if (!hasFolder) Deno.mkdirSync(RESULTS, { recursive: true, mode: 0o700 });
    hasFolder = true;
    const resultFile = resolve(RESULTS, `${fileNameOf(job.id)}.${job.attempts}.json`);
    const { failure } = await run({
      command,
      env: { ...env, ...jobVariables(job, message), POSTERN_RESULT: resultFile },
      input: lineOf(message),
      read: (stream, _from, ended) => output.copy(stream, ended),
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
