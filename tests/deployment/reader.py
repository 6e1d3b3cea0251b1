"""Follows a page of the manual as a reader would, in one shell.

- In a `console` block, each command after `$ ` is run, and must print the lines that follow it. An indented
  line continues the command. `…` stands for any text in a line, or by itself for any number of lines.
- A command that ends in `&` starts a server, which is waited for.
- A block after a sentence that ends in "`FILE`:" is added to that file.
- Other blocks are not run.
"""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from machine import PATIENCE, free_port, listens, status_of, wait_until

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:`(?P<file>[\w.]+\.\w+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ (?P<command>.*(?:\n  .*)*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
DOORWARD_PORT = "8080"
PORT = re.compile(rf"\b({DOORWARD_PORT}|8888|900\d)\b")


def is_as_shown(printed: str, shown: str) -> bool:
    def pattern(line: str) -> str:
        return r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"

    lines = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
    return re.fullmatch("".join(map(pattern, shown.splitlines())), lines) is not None


class Reader:
    """Starts in what looks like a checkout, with `doorward` installed. A page's ports become free ones."""

    def __init__(self, directory: Path, env: Mapping[str, str] | None = None) -> None:
        self.directory, self.ports = directory, {DOORWARD_PORT: free_port()}
        for name in ["deploy", "examples"]:
            (directory / name).symlink_to(ROOT / name)
        (directory / "bin").mkdir()
        (directory / "bin/doorward").symlink_to(os.environ["DOORWARD_BIN"])
        self.shell = subprocess.Popen(
            ["bash", "-u", "-o", "pipefail"],
            cwd=directory,
            env={
                "PATH": f"{directory}/bin:{os.environ['PATH']}",
                "HOME": str(directory),
                "DOORWARD_SERVER__LISTEN": f"127.0.0.1:{self.ports[DOORWARD_PORT]}",
                **(env or {}),
            },
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.communicate(timeout=PATIENCE)

    def follow(self, page: str) -> None:
        text = PORT.sub(lambda it: str(self.ports.setdefault(it[0], free_port())), (ROOT / page).read_text())
        assert "```console" in text, f"{page} has nothing to run"
        for block in BLOCK.finditer(text):
            if block["language"] == "console":
                for step in COMMAND.finditer(block["text"]):
                    self.check(step["command"], step["shown"])
            elif block["file"]:
                self.check(f"cat >> {block['file']} <<'END'\n\n{block['text']}END")

    def check(self, command: str, shown: str = "") -> None:
        status, printed = self.run(command)
        assert is_as_shown(printed, shown), f"$ {command}\n{printed}\nThe page shows:\n{shown}"
        assert (status != 0) == bool(re.search("^error: ", shown, re.M)), f"$ {command}\nexited with {status}"
        if command.endswith("&"):
            self.wait_for_server(command)

    def run(self, command: str) -> tuple[int, str]:
        """The exit status, and both outputs as a terminal would show them."""
        output, status = self.directory / "output", self.directory / "status"
        status.write_text("")
        print(f"{{ {command}\n}} </dev/null &>{output}; echo $? >{status}", file=self.shell.stdin, flush=True)
        wait_until(lambda: status.read_text() or self.shell.poll() is not None, f"`{command}` has ended")
        assert self.shell.poll() is None, f"$ {command}\n{output.read_text()}"
        return int(status.read_text()), output.read_text()

    def wait_for_server(self, command: str) -> None:
        def is_up() -> bool:
            assert self.run("kill -0 $!")[0] == 0, f"$ {command}\n{self.run('tail *.log')[1]}"
            if command.startswith("doorward "):
                return status_of("127.0.0.1", "/readyz", self.ports[DOORWARD_PORT]) == 200
            return all(listens("127.0.0.1", port) for port in self.ports.values() if str(port) in command)

        wait_until(is_up, f"`{command}` answers")
