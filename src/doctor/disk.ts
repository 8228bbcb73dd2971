// A store that can be read may still have no room to be written.
import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import { fail, type Finding } from "../forges/doctor/finding.ts";
import { messageOf } from "../system/errors.ts";

/** With less room than this, a disk is as good as full. */
const TRIAL_BYTES = 1024 * 1024;

/** The free space is not among what postern may ask of the system, so this writes a file and removes it. */
export function tryWriting(folder: string): Finding | undefined {
  const path = join(folder, `doctor-${crypto.randomUUID()}.tmp`);
  try {
    // Random, as a file system may compress zeros to nothing.
    Deno.writeFileSync(path, randomBytes(TRIAL_BYTES), { createNew: true });
  } catch (error) {
    const place = resolve(folder);
    return /no space left|quota exceeded/i.test(messageOf(error))
      ? fail(
        "disk",
        `the disk that holds ${place} is full, so postern cannot store events or jobs`,
        "Free some space on it.",
      )
      : fail(
        "disk",
        `postern cannot write in ${place} (${messageOf(error)})`,
        "Check the folder's owner, and that its disk is not read-only.",
      );
  } finally {
    try {
      Deno.removeSync(path);
    } catch {
      // It was never made.
    }
  }
}

/** What Valkey's `INFO` says against writing to it. */
export function valkeyShortage(name: string, info: string): Finding | undefined {
  if (/^(aof_last_write|rdb_last_bgsave)_status:err/m.test(info)) {
    return fail(
      "disk",
      `${name} cannot write to its disk, which may be full`,
      "Free some space there. Valkey's log has the cause.",
    );
  }
  const bytes = (field: string): number => Number(new RegExp(`^${field}:(\\d+)`, "m").exec(info)?.[1]);
  if (bytes("maxmemory") && bytes("used_memory") >= bytes("maxmemory")) {
    return fail("store", `${name} has used all the memory that it may`, "Raise its maxmemory.");
  }
}
