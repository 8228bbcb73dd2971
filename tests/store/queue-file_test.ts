import { jobLine } from "../../src/store/embedded/lines.ts";
import { QueueFile } from "../../src/store/embedded/queue-file.ts";
import { UsageError } from "../../src/system/errors.ts";
import { ifPresent } from "../../src/system/files.ts";
import { equal, ok, throws } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { job, Shed } from "./support.ts";

const lines = (ids) => [...ids].map((id) => `{"id":"${id}","kind":"github"}\n`).join("");
const jobs = (ids) => [...ids].map((id) => jobLine(job(id)));

/** A queue whose folder has these files, by suffix. */
function queueWith(files = {}) {
  const dir = Deno.makeTempDirSync({ prefix: "postern-" });
  const queue = new QueueFile(`${dir}/q`);
  for (const [suffix, text] of Object.entries(files)) Deno.writeTextFileSync(queue.path + suffix, text);
  return Object.assign(queue, {
    text: () => ifPresent(() => Deno.readTextFileSync(queue.path)) ?? "",
    taken(limit = Infinity) {
      let text = "";
      queue.take(limit, (line) => text += line.toString());
      return text;
    },
    [Symbol.dispose]: () => Deno.removeSync(dir, { recursive: true }),
  });
}

const TORN = '{"id":"x","ki';
const LEFTOVERS = {
  "a torn last line": { "": lines("ab") + TORN },
  "a whole last line without its newline": { "": lines("ab").trimEnd() },
  "zeros after a power cut": { "": lines("ab") + "\0".repeat(5000) },
  "an append cut short": { ".writing": lines("ab") + TORN },
  "an append cut short, and a queue file made since": { ".writing": lines("a"), "": lines("b") },
  "a take cut short": { ".taking": `#${lines("x").slice(1)}${lines("a")}`, "": lines("b") },
  "a take cut short while it copied": {
    ".taking": lines("a"),
    ".writing": lines("b"),
    ".rest": lines("a") + TORN,
  },
  "a take cut short after it copied": { ".writing": lines("b"), ".rest": lines("ab") },
};

for (const [name, files] of Object.entries(LEFTOVERS)) {
  test(`no line is lost or doubled after ${name}`, () => {
    using appended = queueWith(files);
    appended.append(jobs("bc"), true);
    equal(appended.state(), { waiting: 3, oldest: "a" });
    equal(appended.taken(), lines("abc"));
    using taken = queueWith(files);
    equal([taken.taken(1), taken.text(), taken.taken(), taken.taken()], [
      lines("a"),
      lines("b"),
      lines("b"),
      "",
    ]);
  });
}

test("a line shows only once it is confirmed, and never if that fails", () => {
  using queue = queueWith({ "": lines("a") });
  const confirm = () => {
    equal([queue.text(), queue.state().oldest], ["", "a"]);
    throw new Error("disk full");
  };
  throws(() => queue.append(jobs("b"), false, confirm), /disk full/);
  equal(queue.text(), lines("a"));
});

test("a line that a crash left unconfirmed is not repeated once it is drained", () => {
  using queue = queueWith({ ".writing": lines("a") });
  equal(queue.taken(), lines("a"));
  queue.append(jobs("ab"), false);
  equal(queue.text(), lines("b"));
});

test("a resend leaves out what a consumer is reading", () => {
  using queue = queueWith({ ".processing": lines("a") });
  queue.append(jobs("ab"), true);
  equal(queue.text(), lines("b"));
});

test("what take() could not hand over goes back before what came meanwhile", () => {
  using queue = queueWith({ "": lines("abc") });
  const handOver = (line) => {
    if (line.includes('"a"')) return queue.append(jobs("d"), false);
    throw new Error("closed");
  };
  throws(() => queue.take(Infinity, handOver), /closed/);
  equal(queue.text(), lines("bcd"));
});

test("a pause stops a take() that is under way at the next line", () => {
  using queue = queueWith({ "": lines("abc") });
  equal(queue.take(Infinity, () => queue.pause()), 1);
  equal([queue.taken(), queue.text()], ["", lines("bc")]);
  queue.resume();
  equal(queue.taken(), lines("bc"));
});

test("take() fails, and hands over nothing, if it cannot tell whether the queue is paused", () => {
  using queue = queueWith({ "": lines("a") });
  Deno.symlinkSync(`${queue.path}.paused`, `${queue.path}.paused`);
  throws(() => queue.taken(), /symbolic links/);
  equal(queue.text(), lines("a"));
});

test("a line larger than any buffer stays whole", () => {
  using queue = queueWith();
  const body = "é".repeat(1_000_000);
  queue.append([jobLine(job("a")), jobLine(job("b", { body })), jobLine(job("c"))], false);
  equal([queue.taken(1), JSON.parse(queue.taken(1)).body, queue.taken()], [lines("a"), body, lines("c")]);
});

test("a folder or a link is refused as the queue file", () => {
  using queue = queueWith();
  Deno.mkdirSync(`${queue.path}-folder`);
  Deno.symlinkSync("elsewhere", `${queue.path}-link`);
  for (const suffix of ["-folder", "-link", "-new/"]) {
    throws(() => new QueueFile(queue.path + suffix).recover(), UsageError);
    throws(() => new QueueFile(queue.path + suffix).state(), /is a folder, link or pipe/);
  }
});

test("a renaming consumer gets each line once from two writers that keep being killed", async () => {
  await using shed = await Shed.start("embedded");
  const COUNT = 300;
  const seen = { a: [], b: [] };
  function drain() {
    const processing = `${shed.queueFile}.processing`;
    ifPresent(() => {
      Deno.renameSync(shed.queueFile, processing);
      for (const line of Deno.readTextFileSync(processing).split("\n").filter(Boolean)) {
        const { id } = JSON.parse(line);
        seen[id[0]].push(Number(id.slice(1)));
      }
      Deno.removeSync(processing);
    });
  }
  const start = (prefix, count) =>
    new Deno.Command(Deno.execPath(), {
      args: [
        "run",
        "-A",
        `${import.meta.dirname}/appender.ts`,
        shed.database,
        shed.queueFile,
        prefix,
        `${count}`,
      ],
    }).spawn();

  await Promise.all(
    Object.keys(seen).map(async (prefix) => {
      for (let kills = 0; kills < 8; kills++) {
        const [writer, before] = [start(prefix, Infinity), seen[prefix].length];
        await until(() => (drain(), seen[prefix].length > before + 1)).finally(() => writer.kill("SIGKILL"));
        await writer.status;
      }
    }),
  );
  const total = Math.max(seen.a.length, seen.b.length) + COUNT;
  const timer = setInterval(drain, 1);
  const ends = await Promise.all(Object.keys(seen).map((prefix) => start(prefix, total).status));
  clearInterval(timer);
  drain();
  equal(ends.map(({ code }) => code), [0, 0]);
  const all = Array.from({ length: total }, (_, i) => i);
  equal(seen, { a: all, b: all });
});

test("tidy() makes the folder again if a consumer removed it", () => {
  using queue = queueWith();
  Deno.removeSync(queue.path.slice(0, -"/q".length));
  queue.tidy(false);
  queue.append(jobs("a"), false);
  equal(queue.text(), lines("a"));
});

test("state() reads only what is new, and stays right whatever happens to the file", () => {
  using queue = queueWith();
  const body = "x".repeat(1000);
  queue.append(Array.from({ length: 5000 }, (_, i) => jobLine(job(`j${i}`, { body }))), false);
  const { readSync } = Deno.FsFile.prototype;
  const expectState = (waiting, oldest) => {
    let read = 0;
    Deno.FsFile.prototype.readSync = function (buffer) {
      const size = readSync.call(this, buffer);
      read += size;
      return size;
    };
    try {
      equal(queue.state(), { waiting, oldest });
    } finally {
      Deno.FsFile.prototype.readSync = readSync;
    }
    ok(read < 1_500_000, `${read} bytes read`);
  };
  expectState(5000, "j0");
  queue.append(jobs("a"), false);
  expectState(5001, "j0");
  let handed = 0;
  queue.take(3, () => expectState(5001 - handed, `j${handed++}`));
  expectState(4998, "j3");
  equal(queue.remove(new Set(["j3", "never-there"])), new Set(["j3"]));
  expectState(4997, "j4");
  Deno.writeTextFileSync(queue.path, lines("bc"));
  expectState(2, "b");
  Deno.removeSync(queue.path);
  queue.append(jobs("def"), false);
  expectState(3, "d");
});
