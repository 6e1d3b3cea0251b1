#!/usr/bin/env node
// Runs the binary from the package for this platform, which npm installs as an optional dependency.
const { spawn } = require("node:child_process");

const name = `doorward-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${name}/doorward`);
} catch {
  console.error(`error: ${name} is not installed. There are packages for Linux and macOS, on x64 and arm64.`);
  process.exit(1);
}

// Unlike a child, a replaced process gets each signal exactly once.
process.execve?.(binary, [binary, ...process.argv.slice(2)], process.env);

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGHUP", "SIGTERM"]) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to the child too, and a second one would cut its shutdown short.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
child.on("exit", (code) => process.exit(code ?? 1));
