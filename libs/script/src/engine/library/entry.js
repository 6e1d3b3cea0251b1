// Calls a script that is a function. A tool's gets its arguments; another may take `tools`, or `{ tools, sleep }`.
async (main, isTool) => {
  if (isTool) return main(args);
  if (/^[^(=]*\(\s*\{[^}]*\btools\b/.test(main)) return main(globalThis);
  return main(new Proxy(tools, { get: (tools, name) => (name === "tools" ? tools : tools[name]) }));
};
