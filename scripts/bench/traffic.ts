// Signed deliveries as ready-made bytes, and a client that costs little of the machine it shares with the server.
import { Buffer } from "node:buffer";
import examples from "@octokit/webhooks-examples" with { type: "json" };
import { signed } from "../../tests/support/github/mod.ts";
import { SECRET } from "../../tests/support/site.ts";
import type { Stage } from "../../tests/support/stage.ts";

export interface Mix {
  name: string;
  count: number;
  /** One delivery in this many is a trigger. */
  every: number;
  triggers: ("label" | "comment")[];
  /** The other deliveries are of just these event types. */
  others?: RegExp;
}

export interface Wire {
  head: Buffer;
  body: Buffer;
  trigger: boolean;
}

type Signed = { headers: Record<string, string>; body: Buffer };

function sign(event: string, payload: unknown): Signed {
  const { headers, body } = signed({ event, guid: "", payload }, { secret: SECRET });
  return { headers, body: Buffer.from(body) };
}

function toWire({ headers, body }: Signed, trigger: boolean): Wire {
  const all = {
    host: "127.0.0.1",
    ...headers,
    "x-github-delivery": crypto.randomUUID(),
    "content-length": body.length,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return { head: Buffer.from(`POST /api/webhook/github HTTP/1.1\r\n${lines.join("")}\r\n`), body, trigger };
}

/** Recorded payloads in turn, with triggers by a writer, each on an issue of its own, among them. */
export function deliveries({ repo }: Stage, { count, every, triggers, others = /./ }: Mix): Wire[] {
  const recorded = examples.filter(({ name }) => others.test(name))
    .flatMap(({ name, examples }) => examples.map((payload) => sign(name, payload)));
  return Array.from({ length: count }, (_, i) => {
    if (i % every || !triggers.length) return toWire(recorded[i % recorded.length], false);
    const { item } = repo.openIssue({ title: `Request ${i}`, body: "Steps to reproduce.\n".repeat(20) });
    const { event, payload } = triggers[i / every % triggers.length] === "label"
      ? item.label("agent")
      : item.comment("Thanks for the report.\n\n@agent please fix `parse()` and add a test.");
    return toWire(sign(event, payload), true);
  });
}

/** One keep-alive connection. */
export class Client {
  #connection: Deno.TcpConn;
  #answer = Buffer.alloc(4096);
  #request = Buffer.alloc(64 * 1024);

  static async connect(port: number): Promise<Client> {
    return new Client(await Deno.connect({ hostname: "127.0.0.1", port }));
  }

  constructor(connection: Deno.TcpConn) {
    connection.setNoDelay(true);
    this.#connection = connection;
  }

  /** Resolves when the whole answer is in, and throws unless that is a 2xx. */
  async send({ head, body }: Wire): Promise<void> {
    const size = head.copy(this.#request) + body.copy(this.#request, head.length);
    for (let sent = 0; sent < size;) sent += await this.#connection.write(this.#request.subarray(sent, size));
    let text = "";
    while (!isWhole(text)) {
      const read = await this.#connection.read(this.#answer);
      if (read === null) throw new Error("the server hung up");
      text += this.#answer.toString("latin1", 0, read);
    }
    if (text[9] !== "2") throw new Error(text);
  }

  [Symbol.dispose](): void {
    this.#connection.close();
  }
}

function isWhole(answer: string): boolean {
  const length = /content-length: (\d+)/i.exec(answer)?.[1];
  if (length === undefined) return answer.endsWith("\r\n0\r\n\r\n");
  const headEnd = answer.indexOf("\r\n\r\n");
  return headEnd > 0 && answer.length >= headEnd + 4 + Number(length);
}

/** Sends everything over `connections` at once, and returns how long each answer took. */
export async function flood(port: number, wires: Wire[], connections: number): Promise<number[]> {
  const times: number[] = [];
  const next = wires.values();
  await Promise.all(Array.from({ length: connections }, async () => {
    using client = await Client.connect(port);
    for (const wire of next) {
      const sent = performance.now();
      await client.send(wire);
      times.push(performance.now() - sent);
    }
  }));
  return times;
}
