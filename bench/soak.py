"""Checks that memory and descriptors stay flat under a mixed load, with token churn and reloads."""

import argparse
import json
import os
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import gateways
import grants
import load
from api import start_api
from cases import CUT, LARGE_WRITE, READ, REDACTED, WRITE
from processes import Sandbox, megabytes
from workloads import LEGACY, CutCall, Workload, list_tools

ROUND_SECONDS = 10
CONNECTIONS = 4
MAX_GROWTH = 1.15


def play_round(sandbox: Sandbox, gateway: gateways.Gateway, proof: dict[str, str]) -> int:
    """Runs every workload at once with new tokens, revokes those, and returns the number of replies."""
    binary = os.environ["DOORWARD_BIN"]
    token = sandbox.run(binary, "token", "create", "--user", gateways.USER, "--scope", "mcp:write")
    as_new = replace(gateway, token=token)
    bearers = [tokens["access_token"] for tokens in grants.connect(gateway, 50, proof)]
    redacted = CutCall(REDACTED.tool, REDACTED.arguments, REDACTED.expected)
    workloads: list[Workload] = [
        replace(READ, revision=LEGACY),
        WRITE,
        LARGE_WRITE,
        CUT,
        redacted,
        list_tools,
    ]
    exchanges = [workload(as_new) for workload in workloads]
    exchanges += [replace(READ(as_new), bearers=bearers), grants.refresh(gateway, proof)]
    with ThreadPoolExecutor(len(exchanges)) as pool:
        runs = [
            pool.submit(load.run, exchange, gateway, CONNECTIONS, ROUND_SECONDS) for exchange in exchanges
        ]
        time.sleep(ROUND_SECONDS / 2)
        os.kill(gateway.pids[0], signal.SIGHUP)
    for row in json.loads(sandbox.run(binary, "token", "list", "--json")):
        sandbox.run(binary, "token", "revoke", row["id"])
    sandbox.run(binary, "client", "remove", proof["client_id"])
    return sum(run.result().answered for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=20, help="how long (default: 20)")
    deadline = time.monotonic() + 60 * parser.parse_args().minutes
    with Sandbox() as api_sandbox, Sandbox() as sandbox:
        gateway = gateways.with_list(gateways.doorward_sqlite)(sandbox, start_api(api_sandbox))
        answered, memory, descriptors = 0, list[float](), list[float]()
        while time.monotonic() < deadline or len(memory) < 4:
            answered += play_round(sandbox, gateway, grants.register(gateway))
            memory.append(megabytes(gateway.pids, "VmRSS"))
            descriptors.append(len(list(Path(f"/proc/{gateway.pids[0]}/fd").iterdir())))

    print(f"{answered:,} requests in {len(memory)} rounds, each with a reload.")
    print("| Median of each quarter | 1 | 2 | 3 | 4 |\n|---|--:|--:|--:|--:|")
    grown = []
    for name, samples in {"Memory, MB": memory, "Descriptors": descriptors}.items():
        quarters = [
            statistics.median(samples[n * len(samples) // 4 : (n + 1) * len(samples) // 4]) for n in range(4)
        ]
        print(f"| {name} | {' | '.join(f'{quarter:.0f}' for quarter in quarters)} |")
        # Caches fill during the first quarter.
        if quarters[3] > MAX_GROWTH * quarters[1]:
            grown.append(f"{name} grew.")
    if grown:
        sys.exit("\n".join(grown))


if __name__ == "__main__":
    main()
