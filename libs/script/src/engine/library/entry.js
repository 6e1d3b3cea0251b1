// Calls a script that is a function. A tool's gets its arguments; another may take `tools` or `{ tools }`.
async (main, isTool) =>
  main(isTool ? args : new Proxy(tools, { get: (tools, name) => (name === "tools" ? tools : tools[name]) }));
