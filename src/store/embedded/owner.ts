// A queue file belongs to one database, which has the records of its jobs. A note beside the file names it.
import { basename, dirname, relative, resolve } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { ifPresent } from "../../system/files.ts";

interface Paths {
  database: string;
  queueFile: string;
}

const noteBeside = (queueFile: string): string => `${queueFile}.owner`;
const realFolderOf = (path: string): string =>
  ifPresent(() => Deno.realPathSync(dirname(path))) ?? resolve(dirname(path));

/** From the queue file's folder, so that it still holds where both are moved or mounted elsewhere. */
const wayToDatabase = ({ database, queueFile }: Paths): string =>
  relative(realFolderOf(queueFile), resolve(realFolderOf(database), basename(database)));

/** For the postern that fills the queue file. */
export function claimQueueFile(paths: Paths): void {
  try {
    Deno.mkdirSync(dirname(paths.queueFile), { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(noteBeside(paths.queueFile), wayToDatabase(paths));
  } catch {
    // postern takes requests in even while it cannot write the queue file.
  }
}

export function requireOwnQueueFile(paths: Paths): void {
  const { queueFile } = paths;
  const owner = ifPresent(() => Deno.readTextFileSync(noteBeside(queueFile)));
  if (!owner || owner === wayToDatabase(paths)) return;
  const database = resolve(realFolderOf(queueFile), owner);
  throw new UsageError({
    problem: `POSTERN_QUEUE_FILE: ${queueFile} belongs to the store ${database}`,
    fix: `run this in ${dirname(dirname(database))}, or share the jobs through VALKEY_URL`,
  });
}
