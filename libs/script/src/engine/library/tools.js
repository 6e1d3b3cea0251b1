(host) => {
  async function send(tool, args, isWhole, wantsParameters) {
    // Made before the wait, while the stack still holds the script's line.
    const error = new Error();
    const reply = await host.call(tool, JSON.stringify(args ?? {}), wantsParameters === true);
    if (reply.error) throw Object.assign(error, { name: "ToolError", tool }, reply.error);
    return isWhole ? reply : reply.data;
  }
  globalThis.tools = new Proxy(
    {},
    {
      get(_, tool) {
        if (typeof tool !== "string" || tool === "then" || tool === "toJSON") return;
        const call = (args) => send(tool, args, false);
        call.response = (args, wantsParameters) => send(tool, args, true, wantsParameters);
        return call;
      },
      ownKeys() {
        throw new TypeError("tools cannot be listed; use await tools.search_tools({ query })");
      },
    },
  );
};
