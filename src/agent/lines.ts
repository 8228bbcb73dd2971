/** An agent's answer is one line of JSON, and may be long. The rest of a longer line is left out. */
const LONGEST_LINE = 4 * 1024 * 1024;

/** The lines of `stream`, until it ends or `stop` aborts. */
export async function* readLines(
  stream: ReadableStream<Uint8Array>,
  stop: AbortSignal,
): AsyncGenerator<string> {
  const reader = stream.getReader();
  stop.addEventListener("abort", () => reader.cancel().catch(() => {}));
  const decoder = new TextDecoder();
  let line = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const [first, ...others] = decoder.decode(read.value, { stream: true }).split("\n");
    if (line.length < LONGEST_LINE) line += first;
    for (const next of others) {
      yield line;
      line = next;
    }
  }
  if (line) yield line;
}
