import { equal, ok } from "../support/assert.ts";

function logger(lines, ending) {
  const args = ["run", "--no-check", `${import.meta.dirname}/logger.ts`, `${lines}`, ending];
  const child = new Deno.Command(Deno.execPath(), { args, stdout: "piped", stderr: "piped" }).spawn();
  return {
    child,
    /** Resolves once every line has been logged. */
    async dropped() {
      for await (const bytes of child.stderr) return parseInt(new TextDecoder().decode(bytes));
    },
    read: async () => (await new Response(child.stdout).text()).trim().split("\n").map((l) => JSON.parse(l)),
  };
}

Deno.test("a log that nobody reads stops neither the work nor SIGTERM, and counts what it drops", async () => {
  const { child, dropped } = logger(20_000, "signal");
  ok(await dropped() > 10_000);
  child.kill("SIGTERM");
  equal((await child.status).code, 0);
  await child.stdout.cancel();
});

Deno.test("a reader that comes back gets the earlier lines in order, and the number of the rest", async () => {
  const { child, dropped, read } = logger(20_000, "exit");
  const count = await dropped();
  const lines = await read();
  const notice = lines.pop();
  equal([notice.event, notice.count], ["log_lines_dropped", count]);
  equal(lines.length, 20_000 - count);
  ok(lines.every(({ n }, i) => !i || n > lines[i - 1].n));
  await child.status;
});

Deno.test("an exit loses no line", async () => {
  for (const [count, ending] of [[3000, "exit"], [5, "abrupt"]]) {
    const { child, dropped, read } = logger(count, ending);
    equal(await dropped(), 0);
    equal((await read()).map(({ n }) => n), [...Array(count).keys()]);
    await child.status;
  }
});

Deno.test("a closed pipe under the log stops nothing", async () => {
  const { child, dropped } = logger(3000, "exit");
  await child.stdout.cancel();
  await dropped();
  equal((await child.status).code, 0);
});
