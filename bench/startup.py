"""Measures how soon a server with GitHub's document listens, and how much memory it then holds."""

import statistics
import time

import gateways
from api import Api, github
from processes import Sandbox, megabytes
from workloads import MODERN, ask

NAME = "start with GitHub's document"
MIN_SPEEDUP = 7
MAX_MEGABYTES = 100


def start(layout: gateways.Layout, api: Api) -> tuple[float, float]:
    with Sandbox() as sandbox:
        gateway = layout(sandbox, github(api, "auto"))
        seconds, resident = time.monotonic() - sandbox.last_start, megabytes(gateway.pids, "VmRSS")
        ask(gateway, MODERN, "tools/list", {})
        return seconds, resident


def measure(api: Api, repeats: int) -> list[str]:
    """Prints a table of its own, and returns a complaint for each target that is missed."""
    print(f"| {NAME} | Ready after, ms | Memory, MB |\n|---|--:|--:|")

    def row(name: str, layout: gateways.Layout) -> tuple[float, float]:
        seconds, resident = map(
            statistics.median, zip(*(start(layout, api) for _ in range(repeats)), strict=True)
        )
        print(f"| {name} | {seconds * 1000:,.0f} | {resident:,.0f} |", flush=True)
        return seconds, resident

    peer_seconds, _ = row("FastMCP", gateways.fastmcp)
    missed = []
    for name, layout in gateways.ONE_PROCESS.items():
        seconds, resident = row(name, layout)
        if seconds * MIN_SPEEDUP > peer_seconds:
            missed.append(f"{name} does not start {MIN_SPEEDUP} times as fast as FastMCP.")
        if resident > MAX_MEGABYTES:
            missed.append(f"{name} holds over {MAX_MEGABYTES} MB when ready.")
    print()
    return missed
