(host) => {
  async function send(tool, args, wantsParameters) {
    // Made before the wait, while the stack still holds the script's line.
    const error = new Error();
    const reply = JSON.parse(await host.call(tool, JSON.stringify(args ?? {}), wantsParameters === true));
    if (reply.error) throw Object.assign(error, { name: "ToolError", tool }, reply.error);
    return reply;
  }
  globalThis.tools = new Proxy(
    {},
    {
      get(_, tool) {
        if (typeof tool !== "string" || tool === "then" || tool === "toJSON") return;
        const call = async (args) => (await send(tool, args)).data;
        call.response = (args, wantsParameters) => send(tool, args, wantsParameters);
        return call;
      },
      ownKeys() {
        throw new TypeError("tools cannot be listed; use await tools.search_tools({ query })");
      },
    },
  );
};
