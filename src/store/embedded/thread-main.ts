// What the store's thread runs.
import { messageOf, UsageError } from "../../system/errors.ts";
import { SqliteConnection } from "./connection.ts";
import { QueueFile } from "./queue-file.ts";
import { type FromThread, OPENED, type ToThread } from "./thread.ts";
import { StoreWriter } from "./writer.ts";

const port = self as unknown as {
  onmessage(event: MessageEvent<ToThread>): void;
  postMessage(answer: FromThread): void;
};
let writer: StoreWriter;

async function perform(message: ToThread): Promise<unknown> {
  if ("call" in message) return await Reflect.apply(writer[message.call], writer, message.args);
  const [database, queueFile] = message.open;
  writer = new StoreWriter(new SqliteConnection(database), new QueueFile(queueFile));
}

port.onmessage = async ({ data }) => {
  const id = "id" in data ? data.id : OPENED;
  try {
    port.postMessage({ id, result: await perform(data) });
  } catch (error) {
    const mistakes = error instanceof UsageError ? error.mistakes : undefined;
    port.postMessage({ id, error: { message: messageOf(error), mistakes } });
  }
};
