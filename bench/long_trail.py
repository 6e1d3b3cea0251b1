"""Times the administration pages on a short and a long audit trail, and weighs an export of each."""

import argparse
import os
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

import gateways
import grants
import trail
from api import Api
from processes import Sandbox, megabytes

SHORT = 50_000
ROUNDS = 40
MOST_SLOWDOWN, MOST_EXTRA_MEGABYTES = 3, 64
NOTES = Api("http://127.0.0.1", Path(__file__).resolve().parents[1] / "examples/notes/openapi.yaml")
PAGES = [
    "?days=1",
    "?days=7",
    "?days=30",
    "?days=30&workspace=w3",
    "/audit",
    "/audit?workspace=w3",
    "/audit?user=7@example.com",
    "/audit?tool=get_record_5",
    f"/audit?tool=get_record_5&until={datetime.now(UTC) - timedelta(days=15):%F}T00:00",
    "/audit?tool=never_called",
    "/audit?client=c2",
    "/audit?event=token.revoked",
    "/audit?outcome=error",
    "/audit?outcome=ok&event=tool.call",
]


@dataclass(frozen=True)
class Deployment:
    rows: int
    pids: list[int]
    browser: httpx2.Client

    def milliseconds(self, page: str) -> float:
        return self.browser.get(f"/admin{page}").raise_for_status().elapsed / timedelta(milliseconds=1)

    def export_megabytes(self) -> float:
        """The most that the server holds during a whole export."""
        lines, most = 0, 0.0
        with self.browser.stream("GET", "/admin/audit/export?format=csv") as response:
            for chunk in response.raise_for_status().iter_bytes(1 << 20):
                lines += chunk.count(b"\n")
                most = max(most, megabytes(self.pids, "RssAnon"))
        if lines <= self.rows:
            raise SystemExit(f"An export of {self.rows:,} rows has {lines:,} lines.")
        return most


def deploy(sandbox: Sandbox, layout: gateways.Layout, rows: int) -> Deployment:
    gateway = layout(sandbox, NOTES)
    assert gateway.database
    sandbox.run(os.environ["DOORWARD_BIN"], "user", "set", gateways.USER, "--operator")
    trail.fill(gateway.database, rows)
    while int(gateway.database.query("SELECT position FROM audit_tallied")) < rows:
        time.sleep(1)
    return Deployment(rows, gateway.pids, sandbox.enter_context(grants.signed_in(gateway)))


def compare(short: Deployment, long: Deployment) -> bool:
    """Prints a table, and says whether it is within the limits."""
    print(f"| | {short.rows:,} rows | {long.rows:,} rows | Ratio |\n|---|--:|--:|--:|")
    worst = 0.0
    for page in PAGES:
        # They take turns, so that other work on the machine disturbs both alike.
        times = [(short.milliseconds(page), long.milliseconds(page)) for _ in range(ROUNDS)]
        before, after = map(min, zip(*times, strict=True))
        worst = max(worst, after / before)
        print(f"| `/admin{page}` | {before:.1f} ms | {after:.1f} ms | {after / before:.2f} |", flush=True)
    before, after = short.export_megabytes(), long.export_megabytes()
    print(f"| Memory during an export | {before:.0f} MB | {after:.0f} MB | {after / before:.2f} |")
    return worst <= MOST_SLOWDOWN and after <= before + MOST_EXTRA_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="the length of the long trail")
    sizes, passed = (SHORT, parser.parse_args().rows), True
    for name, layout in gateways.ONE_PROCESS.items():
        print(f"\n{name}\n", flush=True)
        with ExitStack() as stack:
            passed &= compare(*(deploy(stack.enter_context(Sandbox()), layout, rows) for rows in sizes))
    if not passed:
        sys.exit("A page is over three times as slow on the long trail, or an export's memory grows with it.")


if __name__ == "__main__":
    main()
