// Takes any postern command from a signed webhook and from a poll cycle to a job, against a simulated GitHub:
//   smoke.ts [--valkey] [--tls NAME] [--work POSTERN-WORK] -- COMMAND [ARGUMENT]...
// With --tls, the API is https://NAME, which the command must resolve to 127.0.0.1.
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { VERSION } from "../../src/version.ts";
import { equal } from "../../tests/support/assert.ts";
import { Stage } from "../../tests/support/stage.ts";
import { until } from "../../tests/support/wait.ts";
import { run, script } from "./project.ts";

export interface Trial {
  command: string[];
  store: "embedded" | "valkey";
  /** The API's host name. */
  tls?: string;
  /** The `postern-work` that is to run a job. */
  work?: string;
}

/** Makes a certificate for `name` in `folder`, and ca.pem, which vouches for it. */
async function certify(name: string, folder: string): Promise<{ cert: string; key: string }> {
  const issue = (file: string, ...more: string[]): Promise<string> => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${file}.key`];
    return run(
      "openssl",
      ["req", "-x509", ...key, "-subj", `/CN=${file}`, "-out", `${file}.pem`, ...more],
      folder,
    );
  };
  await issue("ca");
  const extensions = ["-addext", `subjectAltName=DNS:${name}`, "-addext", "basicConstraints=CA:FALSE"];
  await issue("api", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
  const [cert, key] = ["api.pem", "api.key"].map((file) => Deno.readTextFileSync(join(folder, file)));
  return { cert, key };
}

/** The settings go in .env, which shows that the command may read its working directory. */
async function setUp(stage: Stage, { command, tls }: Trial): Promise<void> {
  if (tls) {
    await stage.github.close();
    stage.github.listen({ ...await certify(tls, stage.dir), name: tls });
  }
  const lines = Object.entries<string | undefined>({ ...stage.env, GITHUB_API_URL: stage.github.url })
    .map(([name, value = ""]) => `${name}=${value.replaceAll("\n", "\\n")}\n`);
  Deno.writeTextFileSync(join(stage.dir, ".env"), lines.join(""));
  // Without SYSTEMROOT, a program on Windows cannot open a socket.
  stage.env = { DENO_CERT: tls && "ca.pem", SYSTEMROOT: Deno.env.get("SYSTEMROOT") };
  stage.command = command;
}

/** Throws at the first step that fails, and tells `passed` of each one before it. */
export async function smoke(trial: Trial, passed: (step: string) => void = () => {}): Promise<void> {
  await using stage = await Stage.start({ store: trial.store, github: { app: true } });
  await setUp(stage, trial);
  const { repo, github: { writer, stranger } } = stage;
  const expectExit = async (code: number, ...args: string[]): Promise<string> => {
    const process = stage.spawn(args);
    await until(() => process.code !== undefined, `postern ${args.join(" ")} to exit`);
    equal(process.code, code, `postern ${args.join(" ")} exited with ${process.code}:\n${process.output}`);
    return process.stdout;
  };
  // Through `take`, since the queue file may be in a container's volume.
  let taken = "";
  const queued = async (): Promise<string[]> => {
    if (stage.valkey) return await stage.queued();
    taken += await expectExit(0, "take");
    const jobs = taken.split("\n").filter(Boolean).map((line) => JSON.parse(line));
    return jobs.map((job) => `${job.flow}#${job.target.number}`).sort();
  };

  equal((await expectExit(0, "--version")).trim(), `postern ${VERSION}`);
  passed(`it is postern ${VERSION}`);

  await stage.arm();
  const { item } = repo.openIssue({ by: stranger });
  const labeled = item.label("agent", { by: writer });
  const server = await stage.serve();
  await expectExit(0, "health");
  equal(await stage.deliver(labeled), 202, "the answer to a signed webhook");
  await server.logged("enqueued");
  equal(await queued(), [`fix#${item.number}`]);
  passed("a signed webhook became a job");

  // Windows has no signal that a process can send and another can catch.
  const code = await server.stop();
  if (Deno.build.os !== "windows") {
    equal(code, 0, `the exit code after SIGTERM:\n${server.output}`);
    await expectExit(1, "health");
    passed("it was healthy until SIGTERM, and stopped cleanly");
  }

  item.comment("@agent please", { by: stranger });
  item.comment("@agent please", { by: writer });
  await expectExit(0, "poll", "--once");
  equal(await queued(), [`fix#${item.number}`, `reply#${item.number}`]);
  passed(
    "a poll cycle as an App queued the writer's comment, and neither the stranger's nor the label again",
  );
  if (!trial.work) return;

  if (!stage.valkey) await expectExit(0, "retry", `acme/web#${item.number}`);
  stage.command = [trial.work];
  const worker = stage.spawn(["--", Deno.execPath(), "--version"]);
  await worker.logged("job_succeeded");
  await worker.stop();
  passed("postern-work ran a job");
}

if (import.meta.main) {
  await script(async () => {
    const options = {
      valkey: { type: "boolean" },
      tls: { type: "string" },
      work: { type: "string" },
    } as const;
    const { values: { valkey, tls, work }, positionals } = parseArgs({ options, allowPositionals: true });
    if (!positionals.length) {
      throw new Error("usage: smoke [--valkey] [--tls NAME] [--work POSTERN-WORK] -- COMMAND [ARGUMENT]...");
    }
    // The command runs in a folder of its own, so paths from here are made absolute.
    const command = positionals.map((word) =>
      word !== basename(word) && existsSync(word) ? resolve(word) : word
    );
    const store = valkey ? "valkey" : "embedded";
    await smoke({ command, store, tls, work: work && resolve(work) }, (step) => console.log(`ok  ${step}`));
  });
}
