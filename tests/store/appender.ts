// Appends the jobs <prefix>0 to <prefix><count - 1> through the embedded store, as a postern process would.
import { QueueFile } from "../../src/store/embedded/queue-file.ts";
import { SqliteStore } from "../../src/store/embedded/store.ts";

const [database, queue, prefix, count] = Deno.args;
const store = new SqliteStore(database, new QueueFile(queue));
// It goes on from where a killed one stopped.
for (
  let next = (await store.read(prefix))?.value ?? 0, resend = true;
  next < Number(count);
  next++, resend = false
) {
  const jobs = [{ id: prefix + next, data: { kind: "github", body: "x".repeat(next * 997 % 9000) } }];
  await store.commit({ enqueue: jobs, resend, put: [{ key: prefix, value: next + 1 }] });
}
