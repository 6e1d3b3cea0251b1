// A stand-in for a model, on the two APIs that the assistants speak. It calls what its script asks for, and keeps
// each result exactly as a model would get it.

import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../sandbox.ts";

/** The name under which the assistants know the gateway. */
export const SERVER = "door";

export interface Call {
  tool: string;
  arguments: object;
}

/** Yields each call, and is given the text of its result. */
export type Script<T> = Generator<Call, T, string>;

type Event = { type: string } & Record<string, unknown>;
type Text = string | { text?: string }[];
interface Item {
  type?: string;
  call_id?: string;
  tool_use_id?: string;
  output?: Text;
  content?: string | (Item & { content?: Text })[];
}

export class Model<T> {
  /** The first request that offered the gateway's tools. */
  prompt = "";
  readonly #script: Script<T>;
  #step: IteratorResult<Call, T>;
  #calls = 0;
  #failure: unknown;

  constructor(script: Script<T>) {
    this.#script = script;
    this.#step = script.next();
  }

  /** Serves until the enclosing test ends, and returns the origin. */
  start(): Promise<string> {
    return listen(async (request, response) => {
      const path = request.url?.split("?")[0];
      if (request.method !== "POST") return response.writeHead(404).end();
      const body = (await json(request)) as { messages?: Item[]; input?: Item[] };
      if (path === "/v1/messages/count_tokens") {
        // About what a tokenizer makes of JSON. Claude Code cuts a result by this count.
        const input_tokens = Math.ceil(JSON.stringify(body.messages).length / 3);
        return response.setHeader("content-type", "application/json").end(JSON.stringify({ input_tokens }));
      }
      const call = this.#answer(body, body.input ?? body.messages ?? []);
      const events = path === "/v1/responses" ? responsesEvents : messagesEvents;
      return stream(response, events(this.#id(), call));
    });
  }

  /** Throws what the script threw. */
  finish(): T {
    if (this.#failure) throw this.#failure;
    if (!this.#step.done) throw new Error(`No result came back for ${JSON.stringify(this.#step.value)}.`);
    return this.#step.value;
  }

  #id(): string {
    return `call_${this.#calls}`;
  }

  #answer(body: object, items: Item[]): Call | undefined {
    const whole = JSON.stringify(body);
    // An assistant also asks for titles and the like.
    if (!whole.includes(`mcp__${SERVER}`) || this.#failure) return undefined;
    this.prompt ||= whole;
    const blocks = items.flatMap((item) => (Array.isArray(item.content) ? item.content : [item]));
    const result = blocks.findLast((it) => (it.tool_use_id ?? (it.output && it.call_id)) === this.#id());
    if (result && !this.#step.done) {
      const text = (result.output ?? result.content ?? "") as Text;
      this.#calls += 1;
      try {
        this.#step = this.#script.next(
          typeof text === "string" ? text : text.map((it) => it.text).join("\n"),
        );
      } catch (failure) {
        this.#failure = failure;
        return undefined;
      }
    }
    return this.#step.done ? undefined : this.#step.value;
  }
}

function stream(response: ServerResponse, events: Event[]): ServerResponse {
  const text = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return response.setHeader("content-type", "text/event-stream").end(text);
}

/** Anthropic's Messages API. */
function messagesEvents(id: string, call: Call | undefined): Event[] {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = call
    ? [
        { type: "tool_use", id, name: `mcp__${SERVER}__${call.tool}`, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.arguments) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  const message = {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model: "stand-in",
    content: [],
    usage,
  };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

/** OpenAI's Responses API. */
function responsesEvents(id: string, call: Call | undefined): Event[] {
  const item = call
    ? {
        type: "function_call",
        call_id: id,
        namespace: `mcp__${SERVER}`,
        name: call.tool,
        arguments: JSON.stringify(call.arguments),
      }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  const response = { id: `resp_${id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ];
}
