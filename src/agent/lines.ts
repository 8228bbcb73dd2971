/** An agent's answer is one line of JSON, and may be long. The rest of a longer line is left out. */
const LONGEST_LINE = 4 * 1024 * 1024;

export async function* readLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let line = "";
  for await (const chunk of chunks) {
    const [first, ...others] = decoder.decode(chunk, { stream: true }).split("\n");
    if (line.length < LONGEST_LINE) line += first;
    for (const next of others) {
      yield line;
      line = next;
    }
  }
  if (line) yield line;
}
