// What reaches the model through real assistants, which drop text blocks beside structured content and cut long
// results.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { type Gateway, startDoorward } from "../gateways.ts";
import { listen, Sandbox } from "../sandbox.ts";
import { type Assistant, assistants } from "./assistants.ts";
import { Model, type Script } from "./model.ts";

const RECORDS = Array.from({ length: 3000 }, (_, id) => ({
  id,
  city: "北京",
  text: `"record" ${id} `.repeat(3),
}));
const ROWS = 65;
const ROWS_A_PAGE = 30;

interface Note {
  note: string;
  handle?: string;
  cursor?: string;
  headers?: Record<string, string>;
  next?: object;
}

/** `typed_records` is `list_records` with an output schema. */
async function startGateway(): Promise<Gateway> {
  const api = await listen((request, response) => {
    const url = new URL(request.url ?? "", "http://api.invalid");
    response.setHeader("content-type", "application/json");
    if (url.pathname !== "/rows") return response.end(JSON.stringify({ items: RECORDS, has_more: false }));
    const page = Number(url.searchParams.get("page") ?? 1);
    if (page * ROWS_A_PAGE < ROWS) response.setHeader("link", `</rows?page=${page + 1}>; rel="next"`);
    const rows = RECORDS.slice((page - 1) * ROWS_A_PAGE, Math.min(page * ROWS_A_PAGE, ROWS));
    return response.setHeader("x-total-count", ROWS).end(JSON.stringify(rows));
  });
  const record = {
    type: "object",
    required: ["id", "text"],
    properties: { id: { type: "integer" }, text: {} },
  };
  const schema = {
    type: "object",
    required: ["items"],
    properties: { items: { type: "array", items: record } },
  };
  const responses = { 200: { content: { "application/json": { schema } } } };
  const paths = {
    "/records": { get: { operationId: "list_records", responses } },
    "/typed": { get: { operationId: "typed_records", responses } },
    "/rows": {
      get: {
        operationId: "list_rows",
        parameters: [{ name: "page", in: "query", schema: { type: "integer" } }],
      },
    },
  };
  const sandbox = new Sandbox();
  writeFileSync(join(sandbox.directory, "api.json"), JSON.stringify({ openapi: "3.1.0", paths }));
  writeFileSync(
    join(sandbox.directory, "doorward.toml"),
    `sources.api = { openapi = "api.json", base_url = "${api}" }\ntools.typed_records.output_schema = true`,
  );
  return startDoorward(sandbox);
}

/** The records and the note in a result, whichever way an assistant lays its blocks out. */
function read(result: string): { records: { id: number }[]; note: Note | undefined } {
  const blocks = result.split("\n").flatMap(jsonIn);
  const [data, last] = [blocks[0], blocks.at(-1)];
  const records = data?.items ?? data?.result ?? data;
  assert.ok(Array.isArray(records), `There are no records in: ${result.slice(0, 500)}`);
  return { records, note: (blocks.length > 1 ? last : data?._note) as Note | undefined };
}

/** A line is JSON, a list of text blocks that hold JSON, or the assistant's own words. */
function jsonIn(line: string): Record<string, unknown>[] {
  if (!/^[[{]/.test(line)) return [];
  const value = JSON.parse(line);
  return value[0]?.type === "text" ? value.flatMap((block: { text: string }) => jsonIn(block.text)) : [value];
}

/** Goes only by what the results say. */
function* readAll(tool: string, given: object = {}): Script<{ records: object[]; notes: Note[] }> {
  const [records, notes]: [object[], Note[]] = [[], []];
  for (let call = { tool, arguments: given }; ; ) {
    const { records: more, note } = read(yield call);
    records.push(...more);
    if (note) notes.push(note);
    if (note?.cursor) call = { tool: "read_result", arguments: { handle: note.handle, cursor: note.cursor } };
    else if (note?.next) call = { tool, arguments: note.next };
    else return { records, notes };
  }
}

async function converse<T>(assistant: Assistant, script: Script<T>): Promise<T & { prompt: string }> {
  const model = new Model(script);
  await assistant(await startGateway(), await model.start());
  return { ...model.finish(), prompt: model.prompt };
}

for (const [name, assistant] of Object.entries(assistants)) {
  describe(name, () => {
    for (const tool of ["list_records", "typed_records"]) {
      test(`learns that ${tool} was cut, and reads its 3,000 records to the end`, async () => {
        const { records, notes } = await converse(assistant, readAll(tool));
        assert.match(notes[0]?.note ?? "", /Page 1 of \d+.*read_result/);
        assert.deepEqual(records, RECORDS);
      });
    }

    test("is told of _fields, learns of the API's next page, and follows it", async () => {
      const { records, notes, prompt } = await converse(assistant, readAll("list_rows", { _fields: ["id"] }));
      assert.match(prompt, /To read less, give any tool/);
      assert.equal(notes[0]?.headers?.["x-total-count"], `${ROWS}`);
      assert.deepEqual(notes[0]?.next, { _fields: ["id"], page: 2 });
      assert.deepEqual(
        records,
        RECORDS.slice(0, ROWS).map(({ id }) => ({ id })),
      );
    });
  });
}
