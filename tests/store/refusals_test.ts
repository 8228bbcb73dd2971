// Stores that would fail later, and so are refused at the start.
import { createServer } from "node:net";
import { Yard } from "../jobs/support.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { test } from "../support/site.ts";
import { Shed } from "./support.ts";

test("a worker in another folder refuses postern's queue file", async () => {
  await using yard = await Yard.start("embedded");
  const { stage } = yard;
  await stage.serve();
  await yard.queue("a");
  const home = stage.dir;
  Deno.mkdirSync(stage.dir = `${home}/elsewhere`);
  const stray = yard.work("true", [], { env: { POSTERN_QUEUE_FILE: stage.queueFile } });
  stage.dir = home;
  equal(await stray.exited, 2);
  match(stray.stderr, /belongs to the store .*state\.db[^]*run this in /);
  equal([...Deno.readDirSync(`${home}/elsewhere`)], []);

  yard.work("true", [], { env: { POSTERN_QUEUE_FILE: stage.queueFile } });
  await yard.reaches("a", "succeeded");
});

for (const [version, suits] of [["5.0.14", false], ["6.0.20", false], ["6.2.0", true], ["10.0.1", true]]) {
  test(`Redis ${version} is ${suits ? "accepted" : "named as too old"}`, async () => {
    await using shed = await Shed.start("valkey");
    // A server that tells its version, and has no keys.
    const info = `redis_version:${version}\r\n`;
    const answer = (command) => /^info/im.test(command) ? `$${info.length}\r\n${info}\r\n` : "$-1\r\n";
    const port = freePort();
    const server = createServer((socket) =>
      socket.on("error", () => {})
        .on("data", (data) => socket.write(`${data}`.split(/^\*\d+/m).slice(1).map(answer).join("")))
    ).listen(port, "127.0.0.1");
    using _ = { [Symbol.dispose]: () => server.close() };
    const opening = shed.open({ VALKEY_URL: `redis://127.0.0.1:${port}` });
    if (suits) ok(await opening);
    else await rejects(opening, new RegExp(`is Redis ${version}.*6\\.2 or later`));
  });
}
