// Calls a script that is a function. A tool's gets its arguments; another may take `tools`, or `{ tools, sleep }`.
async (main, isTool) => {
  if (isTool) return main(args);
  if (/^[^(=]*\(\s*\{[^}]*\btools\b/.test(main)) return main(globalThis);
  // Its first parameter has a default, which is meant.
  if (main.length === 0 && !/^[^(=]*\(\s*(tools\b|\.\.\.)/.test(main)) return main();
  return main(new Proxy(tools, { get: (tools, name) => (name === "tools" ? tools : tools[name]) }));
};
