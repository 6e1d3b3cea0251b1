(host) => {
  // By tool, the outline of its arguments, which comes with the first reply that needs it.
  const outlines = new Map();

  function refuseMangled(key, value) {
    if (Number.isNaN(value)) throw new RangeError(`${key} is NaN`);
    // A number this long has lost digits, unless it is a round one.
    if (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d{14,}[1-9]0*$/.test(value))
      throw new RangeError(
        `${key} is ${value}, which has been rounded. Use a BigInt or a string, and no Number()`,
      );
    return value;
  }

  async function send(tool, args, wantsParameters) {
    // Made before the wait, while the stack still holds the script's line.
    const error = new Error();
    const json = JSON.stringify(args ?? {});
    if (json.includes("null") || host.mayHoldBigInteger(json)) JSON.stringify(args, refuseMangled);
    const reply = await host.call(tool, json, wantsParameters && !outlines.has(tool));
    if (reply.error) throw Object.assign(error, { name: "ToolError", tool }, reply.error);
    if (reply.parameters) outlines.set(tool, reply.parameters);
    return wantsParameters ? { ...reply, parameters: outlines.get(tool) ?? [] } : reply.data;
  }

  // The server has read the headers. What the body says of a next page is added here.
  async function respond(tool, given) {
    const { _fields, ...args } = given ?? {};
    const { fieldsOf, itemsOf, narrow } = host.require("page");
    const { stated, counted } = host.require("next_page");
    // Mistaken fields are refused before anything is sent.
    narrow(null, _fields);
    const { parameters, ...reply } = await send(tool, args, true);
    const page = { args, parameters, reply, fields: fieldsOf(reply.data) };
    let { hasMore = false, next } = stated(page);
    try {
      if (hasMore && !next) {
        const step = counted({ ...page, ...itemsOf(reply.data, page.fields) }, true);
        // Without a number it is not known which page this was.
        next = step.mayRepeat ? undefined : step.next;
      }
    } catch {
      // It is not clear which field has the items, so they cannot be counted.
    }
    if (next && _fields) next = { ...next, _fields };
    return { ...reply, data: narrow(reply.data, _fields), has_more: hasMore, next: next ?? null };
  }

  globalThis.tools = new Proxy(
    {},
    {
      get(_, tool) {
        if (typeof tool !== "string" || tool === "then" || tool === "toJSON") return;
        const call = (args) => send(tool, args, false);
        call.response = (args, isRaw) => (isRaw === true ? send(tool, args, true) : respond(tool, args));
        return call;
      },
      ownKeys() {
        throw new TypeError("tools cannot be listed; use await tools.search_tools({ query })");
      },
    },
  );
};
