(host) => {
  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return JSON.stringify(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }
  function log(...values) {
    // As in `console.log("%d open", count)`.
    const fill = (placeholder) => (values.length > 1 ? show(values.splice(1, 1)[0]) : placeholder);
    if (typeof values[0] === "string") values[0] = values[0].replace(/%[sdifoOj]/g, fill);
    host.log(values.map(show).join(" ").toWellFormed());
  }
  globalThis.console = { assert: (holds, ...values) => holds || log("Assertion failed:", ...values) };
  for (const name of ["log", "info", "warn", "error", "debug", "trace", "dir", "table", "group", "count"])
    console[name] = log;
  for (const name of ["groupEnd", "time", "timeEnd"]) console[name] = () => {};
};
