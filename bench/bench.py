"""Measures what each request costs Doorward, beside nginx as a plain proxy (the floor) and FastMCP."""

import argparse
import math
import re
import resource
import sys
from collections.abc import Callable

import gates
import gateways
import load
import people
import size
import startup
from api import Api, start_api
from cases import CASES, Case
from processes import Sandbox, megabytes, wait_until_idle
from workloads import Call, plain_get

CONNECTIONS = 32
"""The floor and the targets are for this many."""
FLOOR_SECONDS = 1
HEADINGS = "|Case|Floors|Target|CPU, µs|PostgreSQL, µs|Requests/s|p50, ms|p99, ms|Memory, MB|"
TABLES_OF_THEIR_OWN = {table.NAME: table.measure for table in (size, gates, startup, people)}


def measure(case: Case, api: Api, floor_us: Callable[[], float], options: argparse.Namespace) -> float:
    """Prints the case's median run as a table row, and returns its cost in floors."""
    with Sandbox() as sandbox:
        gateway = case.layout(sandbox, api)
        exchange = case.workload(gateway)

        def run(seconds: int) -> load.Run:
            run = load.run(exchange, gateway, min(options.connections, case.max_connections), seconds)
            # What a webhook does after the run is not measured, so one that fell behind would seem cheap.
            if gateway.database and "webhook" in case.name:
                unsent = "SELECT count(*) FROM audit_records r, audit_cursors c WHERE r.position > c.position"
                if int(gateway.database.query(unsent)) > run.per_second / 2:
                    raise SystemExit(f"{case.name}: the webhook is over half a second behind.")
            return run

        # A token's first use is checked against the database, which is a cost of its own.
        warm_up = run(seconds=1 + len(exchange.bearers) // 800)
        # The machine's speed drifts, so each run is set against a floor taken just before it.
        pairs = []
        for _ in range(options.repeats):
            wait_until_idle(gateway.pids)
            pairs.append((floor_us(), run(options.seconds)))
        peak = megabytes(gateway.pids, "VmHWM")
        if gateway.database and isinstance(case.workload, Call):
            count = f"SELECT count(*) FROM audit_records WHERE tool = '{case.workload.tool}'"
            rows, answered = (
                int(gateway.database.query(count)),
                warm_up.answered + sum(it.answered for _, it in pairs),
            )
            if rows < answered:
                raise SystemExit(f"{case.name}: {answered} calls were answered, but only {rows} audited.")
    floor, median = sorted(pairs, key=lambda pair: pair[1].cpu_us / pair[0])[len(pairs) // 2]
    floors = median.cpu_us / floor
    target = f"{case.max_floors:g}" if case.max_floors < math.inf else ""
    postgres = f"{median.database_cpu_us:,.0f}" if median.database_cpu_us else ""
    print(
        f"| {case.name} | {floors:,.1f} | {target} | {median.cpu_us:,.0f} | {postgres} "
        f"| {median.per_second:,.0f} | {median.p50_ms:,.2f} | {median.p99_ms:,.2f} | {peak:,.0f} |",
        flush=True,
    )
    return floors


def measure_cases(cases: list[Case], api: Api, options: argparse.Namespace) -> list[str]:
    """Prints the table, and returns a complaint for each case that misses its target."""
    with Sandbox() as sandbox:
        proxy = gateways.nginx_proxy(sandbox, api)

        def floor_us() -> float:
            return load.run(plain_get(proxy), proxy, CONNECTIONS, FLOOR_SECONDS).cpu_us

        print(HEADINGS.replace("|", " | ").strip())
        print("|---" + "|--:" * 8 + "|")
        costs = {case.name: measure(case, api, floor_us, options) for case in cases}
    targets = {case.name: case.target(costs) for case in cases}
    missed = [f"{name} costs over {most:.1f} floors." for name, most in targets.items() if costs[name] > most]
    return missed if options.connections == CONNECTIONS else []


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("filter", nargs="?", default="", help="run the cases whose name matches this regex")
    parser.add_argument("--seconds", type=positive, default=5, help="length of each run")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each case")
    parser.add_argument(
        "--connections", type=positive, default=CONNECTIONS, help="requests under way at once"
    )
    options = parser.parse_args()
    is_chosen = re.compile(options.filter, re.IGNORECASE).search
    cases = [case for case in CASES if is_chosen(case.name)]
    tables = [table for name, table in TABLES_OF_THEIR_OWN.items() if is_chosen(name)]
    if not cases and not tables:
        names = [*TABLES_OF_THEIR_OWN, *(case.name for case in CASES)]
        parser.error("no case matches. The cases are:\n" + "\n".join(names))

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Sandbox() as sandbox:
        api = start_api(sandbox)
        missed = [complaint for table in tables for complaint in table(api, options.repeats)]
        missed += measure_cases(cases, api, options) if cases else []
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
