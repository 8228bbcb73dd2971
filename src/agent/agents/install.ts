// Where a program is installed, and so what it must be able to read in order to start.
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { filesNamed, foldersIn, isExecutable, isFile } from "../../system/programs.ts";
import { quoted } from "../../system/text.ts";
import { isWithin } from "../sandbox/paths.ts";

export interface Install {
  /** The program's absolute path, and its arguments. */
  command: string[];
  readable: string[];
  /** For `PATH`. It has no relative folder, which would lie in the checkout. */
  searchPath: string;
}

/** The parts of a prefix that an interpreter needs. Others, such as `etc/npmrc`, may hold credentials. */
const PREFIX_PARTS = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
const LONGEST_SHEBANG = 512;

/** Throws a `UsageError` that ends with `howToInstall` if there is no such program. */
export function findInstall(
  [name, ...args]: string[],
  env: Record<string, string>,
  howToInstall: string,
): Install {
  const folders = foldersIn(env.PATH).filter(isAbsolute).map(real);
  const found = requireProgram(name, folders, howToInstall);
  const program = real(found);
  const isNarrow = (folder: string): boolean => isNarrowerThanHome(folder, env.HOME);
  const interpreter = interpreterOf(program);
  const interpreters = interpreter
    ? [requireProgram(interpreter, folders, `install it, as ${quoted(name)} is written for it`)]
    : [];
  const binaries = (interpreter ? interpreters : [found]).flatMap((path) => [path, real(path)]);
  const prefixes = binaries.map(dirname).filter((folder) => basename(folder) === "bin").map(dirname);
  const parts = prefixes.filter(isNarrow).flatMap((prefix) => PREFIX_PARTS.map((part) => join(prefix, part)));
  const files = args.filter(namesOwnFile);
  const readable = [
    program,
    ...binaries.map(real),
    ...[program, ...binaries].flatMap(packageFolders).concat(parts).filter(existsSync).filter(isNarrow),
    ...files.map(real),
  ];
  return {
    // A program of the system may act by the name that it is called by, as `sh` does.
    command: [
      isOfSystem(found) && isOfSystem(program) ? found : program,
      ...args.map((arg) => files.includes(arg) ? real(arg) : arg),
    ],
    readable: [...new Set(readable)].filter((path) => !isOfSystem(path)),
    searchPath: [...new Set(folders)].join(delimiter),
  };
}

const real = (path: string): string => existsSync(path) ? Deno.realPathSync(path) : path;
const isOfSystem = (path: string): boolean => /^\/(usr|bin|sbin|lib|lib64)\//.test(path);

/** Such as the script in `--agent python3 -- ./agent.py`. */
const namesOwnFile = (arg: string): boolean =>
  /^\.{0,2}\//.test(arg) && isFile(arg) && basename(real(arg)) !== ".env";

function requireProgram(name: string, folders: string[], howToInstall: string): string {
  const isPath = name.includes("/");
  const files = filesNamed(name, folders);
  const found = files.find(isExecutable);
  if (!found) {
    throw new UsageError(
      files.length
        ? { problem: `${files[0]} is not executable`, fix: `run chmod +x ${files[0]}` }
        : { problem: `there is no program ${quoted(name)}${isPath ? "" : " on PATH"}`, fix: howToInstall },
    );
  }
  if (basename(dirname(found)) === "shims" || basename(real(found)) === "volta-shim") {
    throw new UsageError({
      problem: `${found} is a version manager's shim, which does not work without your home folder`,
      fix: `put the folder of the real ${basename(found)} first on PATH`,
    });
  }
  return found;
}

/** What a script's first line names: a path, or a name for `env` to find. */
function interpreterOf(program: string): string | undefined {
  using file = Deno.openSync(program);
  const head = Buffer.alloc(LONGEST_SHEBANG);
  const line = /^#!(.*)/.exec(head.toString("utf8", 0, file.readSync(head) ?? 0))?.[1];
  const [first, ...rest] = line?.trim().split(/\s+/) ?? [];
  return first && basename(first) === "env" ? rest.find((word) => !/^-|=/.test(word)) : first;
}

/** The package that holds `file`, with the packages that it depends on. */
function packageFolders(file: string): string[] {
  const installed = /^.*?\/node_modules(?=\/)/.exec(file);
  if (installed) return [installed[0]];
  // pnpm's commands are scripts beside its `global` folder. A linked package is outside any `node_modules`.
  const folder = dirname(file);
  if (basename(folder) === "pnpm") return [join(folder, "global")];
  return [folder, dirname(folder)].filter((candidate) => isFile(join(candidate, "package.json"))).slice(0, 1);
}

/** Whether `folder` holds neither the user's home, nor `~/.local`, nor postern's folder, nor any `.env`. */
function isNarrowerThanHome(folder: string, home?: string): boolean {
  const kept = [Deno.cwd(), ...home ? [home, join(home, ".local")] : []].map(real);
  return !kept.some((path) => isWithin(path, real(folder))) && !isFile(join(folder, ".env"));
}
