"""Measures `doorward check` on GitHub's document, against loading that document."""

import os
import statistics
from pathlib import Path

from api import Api
from processes import Sandbox, children_cpu_seconds

NAME = "check on GitHub's document: Doorward"
MAX_LOADS = 2


def measure(_: Api, repeats: int) -> list[str]:
    """Prints a table of its own, and returns a complaint if the target is missed."""
    binary = os.environ["DOORWARD_BIN"]
    with Sandbox() as sandbox:
        document = Path(os.environ["GITHUB_OPENAPI"]).resolve()
        (sandbox.directory / "doorward.toml").write_text(f'sources.github.openapi = "{document}"')

        def seconds(*arguments: str) -> float:
            started = children_cpu_seconds()
            sandbox.run(binary, *arguments)
            return children_cpu_seconds() - started

        seconds("generate")
        pairs = [(seconds("tools", "list"), seconds("check")) for _ in range(repeats)]
    load, check = (statistics.median(column) for column in zip(*pairs, strict=True))
    print("| Case | Load, ms | Check, ms | Loads |\n|---|--:|--:|--:|")
    print(f"| {NAME} | {load * 1000:,.0f} | {check * 1000:,.0f} | {check / load:.2f} |\n", flush=True)
    return [f"{NAME} takes over {MAX_LOADS} loads."] if check > MAX_LOADS * load else []
