// The sandbox on macOS: the system's Seatbelt, under a profile that Anthropic's sandbox-runtime writes.
// The library's public interface keeps one set of rules for a whole process, so this calls the part beneath it.
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { join } from "node:path";
import { isWithin, pathRules, privatePaths } from "./paths.ts";
import { proxyVariables, startProxy } from "./proxy.ts";
import type { Command, Sandbox, SandboxRules } from "./sandbox.ts";
import { carry, CLOSE_OTHER_FILES, quote } from "./shell.ts";
import type { SandboxSystem } from "./system.ts";

const SYSTEM = [
  "/Applications/Xcode.app",
  "/Library/Apple",
  "/Library/Developer",
  "/Library/Frameworks",
  "/Library/Java",
  "/System",
  "/bin",
  "/nix/store",
  "/opt/homebrew",
  "/private/etc/hosts",
  "/private/etc/ssl",
  "/private/var/db/timezone",
  "/private/var/select",
  "/sbin",
  "/usr",
];
/** The user's files and Homebrew's databases, which lie inside those folders. */
const NOT_SYSTEM = ["/System/Volumes/Data", "/opt/homebrew/var", "/usr/local/var"];
/** These are links, so they are allowed as they are spelled. */
const LINKS = ["/etc", "/tmp", "/var", "/private/etc/localtime", "/private/var/db/xcode_select_link"];
const DEVICES = [
  "/dev/null",
  "/dev/zero",
  "/dev/random",
  "/dev/urandom",
  "/dev/fd",
  "/dev/stdin",
  "/dev/stdout",
  "/dev/stderr",
];

/**
 * Lines of Bash, which leave a process behind that kills all others in the sandbox once this one has ended. macOS has
 * no namespace for processes, but the profile keeps signals inside, so `kill -1` reaches just those. The first line
 * makes sure of that.
 */
export const killAllAfterwards = (outsider: number): string =>
  `if kill -0 ${outsider} 2>/dev/null; then echo 'the sandbox lets signals out' >&2; exit 125; fi
set -m
/usr/bin/env -i /bin/sh -c "while kill -0 $$; do /bin/sleep 0.05; done; kill -9 -1" </dev/null >/dev/null 2>&1 &
set +m`;

export const seatbelt: SandboxSystem = {
  missing: () =>
    Deno.uid() === 0
      ? { problem: "On macOS the agent's sandbox cannot confine root", fix: "run the worker as another user" }
      : undefined,
  open,
  fix: () => "start the worker outside any other sandbox, since macOS does not nest them",
};

/** The parts of `path` that hold nothing hidden. Denying a hidden folder would also deny the checkout inside it. */
function without(hidden: string[], path: string): string[] {
  if (!hidden.some((other) => other !== path && isWithin(other, path))) return [path];
  const parts = [...Deno.readDirSync(path)].map(({ name }) => join(path, name));
  return parts.filter((part) => !hidden.includes(part)).flatMap((part) => without(hidden, part));
}

async function open(rules: SandboxRules, hidden: string[]): Promise<Sandbox> {
  await using opened = new AsyncDisposableStack();
  const temporary = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "postern-sandbox-" }));
  // The agent may leave a folder there that cannot be emptied, and the system clears those away in time.
  opened.defer(() => Deno.remove(temporary, { recursive: true }).catch(() => {}));
  const { port } = opened.use(await startProxy(rules, { host: "127.0.0.1", port: 0 }));

  const files = pathRules({
    system: SYSTEM,
    readable: rules.readable,
    writable: [...rules.writable, temporary],
    hidden: privatePaths([...hidden, ...NOT_SYSTEM]),
  });
  const hiddenPaths = files.filter(({ access }) => access === "none").map(({ path }) => path);
  const readable = files.flatMap(({ path, access }) => access === "none" ? [] : without(hiddenPaths, path));
  const writable = files.filter(({ access }) => access === "write").map(({ path }) => path);

  function wrap({ command, env, cwd }: Command): Promise<Command> {
    const carried = carry({ ...env, TMPDIR: temporary, ...proxyVariables(port, []) });
    const inside = [
      killAllAfterwards(Deno.pid),
      `cd ${quote(cwd)} || exit 125`,
      carried.restore,
      `exec ${quote(...command)}`,
    ];
    const script = wrapCommandWithSandboxMacOS({
      command: inside.join("\n"),
      binShell: "/bin/bash",
      needsNetworkRestriction: true,
      httpProxyPort: port,
      allowGitConfig: true,
      readConfig: { denyOnly: ["/"], literalAllowWithinDeny: [...LINKS, ...DEVICES, ...readable] },
      writeConfig: { allowOnly: DEVICES, literalAllowOnly: writable, denyWithinAllow: [] },
    });
    const outside = `${CLOSE_OTHER_FILES}\nexec ${script}`;
    return Promise.resolve({ command: ["/bin/bash", "--norc", "-c", outside], env: carried.env, cwd: "/" });
  }

  const kept = opened.move();
  return { wrap, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
