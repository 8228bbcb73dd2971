// Finds the programs that tests and benchmarks need, or unpacks them from apt into .cache. It needs no root.
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { ROOT, run } from "./release/project.ts";

interface Program {
  /** What it may be called on PATH, or where else it may be installed. */
  names: string[];
  /** Alternatives: the packages to unpack, and the program's file among them. */
  sources: { packages: string[]; file: string }[];
}

const PROGRAMS = {
  valkey: {
    names: ["valkey-server", "redis-server"],
    sources: ["valkey-server", "redis-server"].map((name) => ({ packages: [name], file: `usr/bin/${name}` })),
  },
  chromium: {
    names: [
      "chromium",
      "chromium-browser",
      "google-chrome",
      "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ],
    sources: [{ packages: ["chromium", "fonts-dejavu-core"], file: "usr/lib/chromium/chromium" }],
  },
  jq: { names: ["jq"], sources: [{ packages: ["jq"], file: "usr/bin/jq" }] },
  "git-lfs": { names: ["git-lfs"], sources: [{ packages: ["git-lfs"], file: "usr/bin/git-lfs" }] },
  bubblewrap: { names: ["bwrap"], sources: [{ packages: ["bubblewrap"], file: "usr/bin/bwrap" }] },
  socat: { names: ["socat"], sources: [{ packages: ["socat"], file: "usr/bin/socat" }] },
} satisfies Record<string, Program>;

type Name = keyof typeof PROGRAMS;

const HOME = join(ROOT, ".cache", "programs");
/** `deno task test` puts this on PATH. */
const BIN = join(HOME, "bin");

async function unpack(name: Name): Promise<void> {
  const [lists, files] = [join(HOME, "apt"), join(HOME, "libexec", name)];
  for (const folder of [join(lists, "partial"), files, BIN]) Deno.mkdirSync(folder, { recursive: true });
  // With package lists of its own, apt neither needs nor changes the system's.
  const own = [
    "-o",
    `Dir::State::Lists=${lists}`,
    "-o",
    `Dir::Cache=${lists}`,
    "-o",
    "APT::Sandbox::User=root",
  ];
  const apt = (...args: string[]): Promise<string> => run("apt-get", [...own, ...args], files);
  await apt("update");
  const available = await run("apt-cache", [...own, "pkgnames"]);
  const source = PROGRAMS[name].sources.find(({ packages }) => available.includes(`\n${packages[0]}\n`));
  if (!source) throw new Error("apt has no such package");

  const plan = await apt(
    "install",
    "--simulate",
    "--reinstall",
    "--no-install-recommends",
    ...source.packages,
  );
  const packages = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, needed]) => needed);
  await apt("download", ...packages);
  for (const { name } of [...Deno.readDirSync(files)].filter(({ name }) => name.endsWith(".deb"))) {
    await run("dpkg-deb", ["--extract", name, "."], files);
    Deno.removeSync(join(files, name));
  }
  const command = join(BIN, PROGRAMS[name].names[0]);
  // The script below sets variables, which bubblewrap would hand on to what it runs.
  if (packages.length === 1) return Deno.symlinkSync(join("..", "libexec", name, source.file), command);

  const fonts =
    `<fontconfig><dir>${files}/usr/share/fonts</dir><cachedir>${files}/cache</cachedir></fontconfig>`;
  Deno.writeTextFileSync(join(files, "fonts.conf"), fonts);
  const script = `#!/bin/sh
root="\${0%/*}/../libexec/${name}"
export FONTCONFIG_FILE="$root/fonts.conf"
export LD_LIBRARY_PATH="$(printf '%s:' "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-* "$root"/usr/lib/*/pulseaudio)$root/usr/lib"
exec "$root/${source.file}" "$@"
`;
  Deno.writeTextFileSync(command, script, { mode: 0o755 });
}

/** The program's path. Throws, with what to install, if there is none to be had. */
export async function findProgram(name: Name): Promise<string> {
  const { names } = PROGRAMS[name];
  const folders = [...Deno.env.get("PATH")?.split(delimiter) ?? [], BIN];
  const found = folders.flatMap((folder) => names.map((name) => resolve(folder, name))).find((path) =>
    existsSync(path)
  );
  if (found) return found;
  console.error(`No ${names[0]} on PATH; unpacking one into .cache/programs`);
  await unpack(name).catch((cause) => {
    throw new Error(`Install ${names[0]}: it is not on PATH, and could not be had from apt`, { cause });
  });
  return join(BIN, names[0]);
}

if (import.meta.main) {
  const linuxOnly = ["bubblewrap", "socat"];
  for (const name of Object.keys(PROGRAMS) as Name[]) {
    if (Deno.build.os !== "linux" && linuxOnly.includes(name)) continue;
    console.log(`${name}: ${await findProgram(name)}`);
  }
}
