// What the sandbox would ask of macOS. Nothing here runs Seatbelt.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { seatbelt } from "../../src/agent/sandbox/macos.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";

Deno.test("the profile for macOS allows the job's files and its proxy, and nothing that is hidden", async () => {
  await using cleanUp = new AsyncDisposableStack();
  const top = Deno.realPathSync(Deno.makeTempDirSync());
  cleanUp.defer(() => Deno.remove(top, { recursive: true }));
  const [tool, folder, checkout] = ["tool", "postern", "postern/jobs/[1]"].map((name) => join(top, name));
  for (const path of [tool, checkout]) Deno.mkdirSync(path, { recursive: true });

  const rules = { writable: [checkout], readable: [top], hosts: [], blocked() {} };
  const sandbox = cleanUp.use(await seatbelt.open(rules, [folder]));
  const { command, env } = await sandbox.wrap({
    command: ["agent"],
    env: { KEY: "model-key" },
    cwd: checkout,
  });
  doesNotMatch(command.join(), /model-key/);

  const print = command.at(-1).replace(/^exec env/m, "printf '%s\\0'");
  const words = execFileSync("/bin/bash", ["-c", print], { encoding: "utf8" }).split("\0");
  const profile = words[words.indexOf("/usr/bin/sandbox-exec") + 2];
  const pathsIn = (rule) =>
    profile.split("\n(").filter((text) => text.startsWith(`${rule}\n`))
      .flatMap((text) => [...text.matchAll(/subpath "(.*?)"/g)].map(([, path]) => path));
  const own = (paths) => paths.filter((path) => path.startsWith(top)).sort();

  match(profile, /^\(deny default/m);
  equal(pathsIn("deny file-read*"), ["/"]);
  equal(own(pathsIn("allow file-read*")), [checkout, tool]);
  equal(own(pathsIn("allow file-write*")), [checkout]);
  ok(profile.includes("(allow signal (target same-sandbox))"));
  const [, port] = Object.values(env).join().match(/HTTPS_PROXY=http:\/\/127.0.0.1:(\d+)/);
  equal(profile.match(/^\(allow network-outbound.*/gm), [
    `(allow network-outbound (remote ip "localhost:${port}"))`,
  ]);
});
