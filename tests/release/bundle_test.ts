import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "../../scripts/build.ts";
import { NOTICES, PERMISSION_FLAGS, ROOT, run, scratch } from "../../scripts/release/project.ts";
import { smoke } from "../../scripts/release/smoke.ts";
import { archiveName } from "../../scripts/release/targets.ts";
import { VERSION } from "../../src/version.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";

let building;
const bundle = () => building ??= build();
const denoIn = (cwd, ...args) =>
  new Deno.Command(Deno.execPath(), { args, cwd }).output()
    .then(({ code, stderr }) => ({ code, stderr: new TextDecoder().decode(stderr) }));

test("the bundle imports nothing at its start, and holds no development dependency", async () => {
  const code = Deno.readTextFileSync(await bundle());
  equal(code.match(/\b(from|import) ?"node:\S{0,20}/g), null);
  equal(code.match(/[^\0-~]/g), null);
  const packages = Deno.readTextFileSync(NOTICES).match(/^=== .*/gm).join("\n");
  match(packages, /^=== ioredis 6/m);
  // In deno.json they follow the blank line among the imports.
  const development = Deno.readTextFileSync(`${ROOT}/deno.json`).match(/"imports": \{[^}]*?\n\n([^}]*)/)[1];
  for (const [, name, major] of development.matchAll(/"npm:(.+)@\D?(\d+)/g)) {
    doesNotMatch(packages, new RegExp(`^=== ${name} ${major}\\.`, "m"));
  }
});

test("the bundle runs on Valkey with only net and env", async () => {
  await using stage = await Stage.start({ store: "valkey", github: { app: true } });
  const flags = ["--no-config", "--no-prompt", "--allow-net", "--allow-env"];
  stage.command = [Deno.execPath(), "run", ...flags, await bundle()];
  stage.env.POSTERN_TRIGGERS = Deno.readTextFileSync(`${stage.dir}/triggers.json`);
  const server = await stage.serve(["run"]);
  const { item } = stage.repo.openIssue({ by: stage.github.stranger });
  equal(await stage.deliver(item.label("agent")), 202);
  equal((await stage.awaitJobs(1))[0].flow, "fix");
  await server.logged("poll_cycle");
  equal([await server.stop(), server.stderr], [0, ""]);
});

test("the parts that load late work in the bundle", async () => {
  const port = freePort();
  await using stage = await Stage.start({ env: { POSTERN_DASHBOARD_PORT: String(port) } });
  stage.command = [Deno.execPath(), "run", "--no-config", ...PERMISSION_FLAGS, await bundle()];
  await stage.serve(["serve", "--dashboard"]);
  const { item } = stage.repo.openIssue({ by: stage.github.stranger });
  await stage.deliver(item.comment("@agent go"));
  const [{ id }] = await stage.awaitJobs(1);

  const get = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
  match(await get("/"), /<!doctype html>/i);
  match(await get("/metrics"), /^postern_queue_jobs 1$/m);
  ok((await stage.run(["why", `acme/web#${item.number}`])).stdout.includes(id));
  match((await stage.run(["doctor"])).stdout, /✓ +acme\/web/);
});

test("the archive installs a command that passes the smoke test once the archive is gone", async () => {
  using work = scratch();
  const [unpacked, command] = [join(work.path, `postern-${VERSION}`), join(work.path, "a root/bin/postern")];
  const packed = await denoIn(ROOT, "task", "package", "--output", work.path);
  equal(packed.code, 0, packed.stderr);
  await run("tar", ["-xzf", archiveName("deno")], work.path);
  const install = () => denoIn(unpacked, "task", "install", "--root", join(work.path, "a root"));

  Deno.mkdirSync(join(command, ".."), { recursive: true });
  Deno.writeTextFileSync(command, "another program");
  match((await install()).stderr, /postern is not from this installer/);
  equal(Deno.readTextFileSync(command), "another program");
  ok(!existsSync(join(work.path, "a root/lib")));

  Deno.removeSync(command);
  equal([(await install()).code, (await install()).code], [0, 0]);
  Deno.removeSync(unpacked, { recursive: true });
  await smoke({ command: [command], work: `${command}-work`, store: "embedded" });
});
