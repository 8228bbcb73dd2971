// The files that a Linux sandbox has, as bubblewrap's arguments. It starts with none.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { accessTo, isWithin, type PathRule, pathRules, privatePaths } from "../paths.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/** Where software that was installed by hand keeps its settings and data. */
const LOCAL_DATA = ["/usr/local/etc", "/usr/local/var"];

/** Most of /etc is the settings of services, passwords included. These parts are what programs need to run. */
const ETC = [
  "alternatives",
  "ca-certificates",
  "crypto-policies",
  "fonts",
  "group",
  "hosts",
  "ld.so.cache",
  "localtime",
  "mime.types",
  "nsswitch.conf",
  "os-release",
  "passwd",
  "pki/ca-trust",
  "pki/tls/cert.pem",
  "pki/tls/certs",
  "protocols",
  "services",
  "ssl/ca-bundle.pem",
  "ssl/cert.pem",
  "ssl/certs",
  "ssl/openssl.cnf",
];
/** Debian's builds of these do not start without their folder in /etc, whose name may hold a version. */
const ETC_OF_LANGUAGES = /^(java(-\d+-openjdk)?|php|R)$/;

function systemPaths(): string[] {
  const languages = [...Deno.readDirSync("/etc")].map(({ name }) => name)
    .filter((name) => ETC_OF_LANGUAGES.test(name));
  return [...SYSTEM, ...[...ETC, ...languages].map((name) => join("/etc", name))];
}

export interface Files {
  readable: string[];
  writable: string[];
  hidden: string[];
  /** For a readable path, the copy to show in its place. */
  copies: Map<string, string>;
}

export function mountArguments(files: Files): string[] {
  const system = systemPaths();
  const mounts = pathRules({ ...files, system, hidden: privatePaths([...files.hidden, ...LOCAL_DATA]) });
  const isEmptied = ({ path, access }: PathRule): boolean =>
    access === "none" && Deno.statSync(path).isDirectory;

  return [
    ...["--proc", "/proc", "--dev", "/dev"],
    ...["/tmp", "/dev/shm"].flatMap((path) => ["--perms", "1777", "--tmpfs", path]),
    ...mounts.flatMap((rule) => {
      const { path, access } = rule;
      if (isEmptied(rule)) return ["--tmpfs", path];
      if (access === "none") return ["--ro-bind", "/dev/null", path];
      const source = files.copies.get(path) ?? path;
      return ["--dir", dirname(path), access === "write" ? "--bind" : "--ro-bind", source, path];
    }),
    ...links([...system, ...files.readable, ...files.writable], mounts),
    ...mounts.filter(isEmptied).flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

/** Files are mounted at their real paths. These links make the paths that were given lead there too. */
function links(given: string[], mounts: PathRule[]): string[] {
  const paths = [...new Set(given.map((path) => resolve(path)))].filter((path) => existsSync(path));
  const linked = paths.filter((path) =>
    Deno.realPathSync(path) !== path && accessTo(path, mounts) === "none"
  );
  return linked
    .filter((path) => !linked.some((other) => other !== path && isWithin(path, other)))
    .flatMap((path) => ["--dir", dirname(path), "--symlink", Deno.realPathSync(path), path]);
}
