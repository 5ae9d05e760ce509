// A scripted stand-in for a model, on loopback. It streams Anthropic's Messages and OpenAI's Responses.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** What each reply uses. `input` is apart from `cached`. */
const USAGE = { input: 1000, cached: 200, output: 50 };
export const TOKENS_PER_REPLY = USAGE.input + USAGE.cached + USAGE.output;

/** Like the real API, it gives the output tokens only at the end. */
function messages({ run, mcp, say }, id, model) {
  const tool = mcp ?? (run && { name: "Bash", input: { command: run } });
  const usage = { input_tokens: USAGE.input, cache_read_input_tokens: USAGE.cached, output_tokens: 1 };
  const [block, delta] = tool
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: tool.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(tool.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: say },
      ];
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
  const stop_reason = tool ? "tool_use" : "end_turn";
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: USAGE.output } },
    { type: "message_stop" },
  ];
}

function responses({ run, mcp, say, seconds }, id) {
  const wait = seconds && { yield_time_ms: seconds * 1000 };
  const tool = mcp ?? { name: "exec_command", input: { cmd: run, ...wait } };
  const call = `text(await tools.${tool.name}(${JSON.stringify(tool.input)}))`;
  const input = wait ? `// @exec: ${JSON.stringify(wait)}\n${call}` : call;
  const item =
    (run ?? mcp)
      ? { type: "custom_tool_call", call_id: `call_${id}`, name: "exec", input }
      : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: say }] };
  const usage = {
    input_tokens: USAGE.input + USAGE.cached,
    input_tokens_details: { cached_tokens: USAGE.cached },
    output_tokens: USAGE.output,
    total_tokens: TOKENS_PER_REPLY,
  };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

const APIS = { "/v1/messages": messages, "/v1/responses": responses };

export class Model {
  /** The body of each request. */
  heard = [];
  /** The key or token that each came with. */
  keys = [];
  /** The hosts that it was asked to reach as a proxy. It reaches none. */
  strays = [];
  /**
   * The replies to give, in order: `{ run }` calls the shell, which may take `seconds`, `{ mcp: { name, input } }` calls a tool,
   * `{ say }` ends the turn, and `{ refuse }` is an error, for that request and all later ones. A request beyond them is never answered.
   */
  script = [];

  async start() {
    this.server = createServer((request, response) => this.handle(request, response).catch(() => response.destroy()));
    this.server.on("connect", (request, socket) => {
      this.strays.push(request.url);
      socket.destroy();
    });
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  async handle(request, response) {
    const fail = (status, type, message) =>
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ type: "error", error: { type, message } }));
    const url = new URL(request.url, this.url);
    if (url.origin !== this.url) this.strays.push(url.host);
    const events = APIS[url.pathname];
    if (!events) return fail(404, "not_found_error", "The stand-in has no such route.");
    const body = await json(request);
    this.heard.push(body);
    this.keys.push(request.headers["x-api-key"] ?? request.headers.authorization?.replace("Bearer ", ""));
    const [step] = this.script;
    if (!step) return;
    if (step.refuse) return fail(400, "invalid_request_error", step.refuse);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events(this.script.shift(), crypto.randomUUID(), body.model)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }
}
