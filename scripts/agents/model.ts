// A model on loopback. It streams Anthropic's messages, and OpenAI's chat completions and Responses.
import { zstdDecompressSync } from "node:zlib";

/** What the model does next. */
export interface Script {
  /** It runs these with the agent's shell tool, one in each turn. */
  commands: string[];
  /** Then it says this. */
  answer: string;
  /** It refuses every request with this status instead. */
  status?: number;
}

export interface Heard {
  key?: string;
  model: string;
  body: string;
}

interface Tool {
  name?: string;
  function?: Tool;
}

type Turn = { text: string } | { id: string; tool: string; input: string };
type StreamEvent = { type?: string; [field: string]: unknown };

export const TOKENS = { input: 10_000, output: 1_000 };

/** Each agent's shell tool, and its arguments for a command. */
const SHELL_TOOLS: Record<string, (command: string) => object> = {
  Bash: (command) => ({ command }),
  bash: (command) => ({ command, description: "Run a command" }),
  exec_command: (cmd) => ({ cmd }),
  shell_command: (command) => ({ command }),
};
const TOOL_RESULT = /"type":"(tool_result|function_call_output)"|"role":"tool"/g;

export class Model implements AsyncDisposable {
  script: Script = { commands: [], answer: "Nothing to do." };
  /** The requests that offered a shell. Others ask for a title or the like. */
  heard: Heard[] = [];
  #server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => this.#reply(request));
  readonly url = `http://127.0.0.1:${this.#server.addr.port}`;

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  async #reply(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    // codex tries a WebSocket first, and only this status makes it fall back at once.
    if (request.headers.has("upgrade")) return new Response(null, { status: 426 });
    const stream = Object.entries(STREAMS).find(([path]) => pathname.endsWith(path))?.[1];
    if (!stream || request.method !== "POST") return refusal(404, "not_found_error", "No such path");
    const body = await bodyOf(request);
    const { commands, answer, status } = this.script;
    if (status) return refusal(status, "authentication_error", "Invalid API key");

    const { model, tools = [] } = JSON.parse(body) as { model: string; tools?: Tool[] };
    const tool = tools.map((tool) => (tool.function ?? tool).name ?? "").find((name) => name in SHELL_TOOLS);
    const key = request.headers.get("x-api-key") ?? request.headers.get("authorization")?.split(" ")[1];
    if (tool) this.heard.push({ key, model, body });
    const done = body.match(TOOL_RESULT)?.length ?? 0;
    const turn = tool && done < commands.length
      ? { id: `call_${done}`, tool, input: JSON.stringify(SHELL_TOOLS[tool](commands[done])) }
      : { text: answer };
    const lines = stream(turn, model).map((event) =>
      `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
    );
    if (stream === chatCompletion) lines.push("data: [DONE]\n\n");
    return new Response(lines.join(""), { headers: { "content-type": "text/event-stream" } });
  }
}

/** codex compresses what it sends under a subscription. */
async function bodyOf(request: Request): Promise<string> {
  if (request.headers.get("content-encoding") !== "zstd") return await request.text();
  return zstdDecompressSync(await request.bytes()).toString();
}

const refusal = (status: number, type: string, message: string): Response =>
  Response.json({ type: "error", error: { type, message } }, { status });

function anthropicMessage(turn: Turn, model: string): StreamEvent[] {
  const [content_block, delta, stop_reason] = "text" in turn
    ? [{ type: "text", text: "" }, { type: "text_delta", text: turn.text }, "end_turn"]
    : [
      { type: "tool_use", id: turn.id, name: turn.tool, input: {} },
      { type: "input_json_delta", partial_json: turn.input },
      "tool_use",
    ];
  const usage = { input_tokens: TOKENS.input, output_tokens: 0 };
  const id = `msg_${crypto.randomUUID()}`;
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: TOKENS.output } },
    { type: "message_stop" },
  ];
}

function chatCompletion(turn: Turn, model: string): StreamEvent[] {
  const chunk = { id: `chatcmpl-${crypto.randomUUID()}`, object: "chat.completion.chunk", created: 1, model };
  const [delta, finish_reason] = "text" in turn ? [{ content: turn.text }, "stop"] : [{
    tool_calls: [{
      index: 0,
      id: turn.id,
      type: "function",
      function: { name: turn.tool, arguments: turn.input },
    }],
  }, "tool_calls"];
  const usage = { prompt_tokens: TOKENS.input, completion_tokens: TOKENS.output };
  return [
    { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ];
}

function response(turn: Turn, model: string): StreamEvent[] {
  const id = crypto.randomUUID();
  const content = "text" in turn
    ? {
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text: turn.text, annotations: [] }],
    }
    : { type: "function_call", call_id: turn.id, name: turn.tool, arguments: turn.input };
  const item = { id: `item_${id}`, status: "completed", ...content };
  const { input, output } = TOKENS;
  const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
  return [
    { type: "response.created", response: { id, model, created_at: 1 } },
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id, model, status: "completed", output: [item], usage } },
  ];
}

const STREAMS = {
  "/messages": anthropicMessage,
  "/chat/completions": chatCompletion,
  "/responses": response,
};

/** A URL on loopback at which nothing listens. */
export function closedPort(): string {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return `http://127.0.0.1:${listener.addr.port}`;
}
