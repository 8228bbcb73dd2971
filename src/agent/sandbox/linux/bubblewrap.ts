// The sandbox on Linux: new namespaces for files, processes and the network, made by bubblewrap.
// sandbox-runtime is not used here: it shows every file that is not denied, and leaves placeholders in the checkout.
import { existsSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import type { Mistake } from "../../../system/errors.ts";
import { findProgram, foldersIn } from "../../../system/programs.ts";
import { realPaths } from "../paths.ts";
import { startProxy } from "../proxy.ts";
import type { Command, Sandbox, SandboxRules } from "../sandbox.ts";
import { carry, CLOSE_OTHER_FILES, quote, SYSTEM_PATH } from "../shell.ts";
import type { SandboxSystem } from "../system.ts";
import { bridge, PROXY_SOCKET } from "./bridge.ts";
import { mountArguments } from "./mounts.ts";
import {
  BECOME_NOBODY,
  CAPABILITIES,
  copyPrivate,
  GIVE_PIPES_TO_NOBODY,
  giveToNobody,
  ownedByRootIn,
} from "./root.ts";

export const bubblewrap: SandboxSystem = { missing, open, fix };

const PACKAGES = { bwrap: "bubblewrap", socat: "socat" };
const BASH = ["/bin/bash", "--norc"];
const SH = ["/bin/sh"];

/** With the processes in a namespace of their own, all of them end when bubblewrap or the worker does. */
const ISOLATION = [
  "--unshare-pid",
  "--unshare-net",
  "--unshare-ipc",
  "--unshare-uts",
  "--unshare-cgroup-try",
  "--die-with-parent",
  ...["--cap-drop", "ALL"],
];

const findTool = (name: string): string | undefined =>
  findProgram(name, foldersIn(Deno.env.get("PATH") ?? SYSTEM_PATH).filter(isAbsolute));

function missing(): Mistake | undefined {
  const packages = Object.entries(PACKAGES).filter(([program]) => !findTool(program)).map(([, name]) => name);
  if (!packages.length) return;
  return {
    problem: `The agent's sandbox needs ${packages.join(" and ")}`,
    fix: `run \`sudo apt install ${packages.join(" ")}\` or the like`,
  };
}

async function open(rules: SandboxRules, hidden: string[]): Promise<Sandbox> {
  const [bwrap, socat] = Object.keys(PACKAGES).map(findTool);
  if (!bwrap || !socat) throw new Error(missing()?.problem);
  await using opened = new AsyncDisposableStack();
  const asRoot = Deno.uid() === 0;
  // Not in TMPDIR, whose path may be too long for a socket.
  const folder = Deno.makeTempDirSync({ dir: "/tmp", prefix: "postern-sandbox-" });
  opened.defer(() => Deno.remove(folder, { recursive: true }));
  const socket = join(folder, "proxy.sock");
  opened.use(await startProxy(rules, { path: socket }));
  Deno.chmodSync(socket, 0o666);

  const network = bridge(socat, rules.hosts);
  // A socat that is installed outside the system may be a script, with its own files in libexec.
  const socatFiles = [socat, join(socat, "..", "..", "libexec", basename(socat))];
  const readable = [...rules.readable, ...socatFiles];
  const copies = asRoot ? await copyPrivate(readable, folder) : new Map();
  const enter = [
    bwrap,
    ...ISOLATION,
    ...asRoot ? CAPABILITIES : ["--unshare-user"],
    ...mountArguments({ readable, writable: rules.writable, hidden, copies }),
    ...["--dir", join(PROXY_SOCKET, ".."), "--ro-bind", socket, PROXY_SOCKET],
    ...["--remount-ro", "/", "--chdir", "/", "--"],
    ...asRoot ? BECOME_NOBODY : [],
  ];

  let hasGiven = false;
  async function wrap({ command, env, cwd }: Command): Promise<Command> {
    // Going through a large checkout takes long, so it is done once.
    const writable = realPaths(rules.writable);
    if (asRoot) await giveToNobody(hasGiven ? ownedByRootIn(writable) : writable);
    hasGiven = true;
    const carried = carry({ ...env, ...network.env });
    const outside = [
      // A SIGTERM to the group would end bubblewrap, and with it the program at once. So only the program heeds it.
      "trap '' TERM",
      CLOSE_OTHER_FILES,
      ...asRoot ? [GIVE_PIPES_TO_NOBODY] : [],
      'exec "$@"',
    ];
    const inside = [network.script, 'exec env --default-signal=TERM "$@"'];
    const start = [`cd ${quote(cwd)} || exit 125`, carried.restore, 'exec "$@"'];
    return {
      command: [...script(BASH, outside), ...enter, ...script(SH, inside), ...script(SH, start), ...command],
      env: carried.env,
      cwd: "/",
    };
  }

  const kept = opened.move();
  return { wrap, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** Runs `lines`, with the words that follow as "$@". */
const script = (shell: string[], lines: string[]): string[] => [...shell, "-c", lines.join("\n"), "sandbox"];

function fix(): string {
  const restriction = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
  if (Deno.uid() !== 0 && existsSync(restriction) && Deno.readTextFileSync(restriction).trim() === "1") {
    return "AppArmor keeps bubblewrap from making namespaces here, as on Ubuntu 24.04. Allow it with " +
      "`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | " +
      "sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`";
  }
  return "let bubblewrap make namespaces and mount /proc, which a container, a systemd unit, AppArmor or " +
    "the sysctl user.max_user_namespaces may forbid (see docs/reference/sandbox.md)";
}
