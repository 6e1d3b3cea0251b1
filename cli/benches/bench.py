"""Measures what each request costs Doorward, beside nginx as a plain proxy (the floor) and FastMCP."""

import argparse
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

import gates
import gateways
import grants
import load
from api import CUSTOMER, REDACTED_REPORT, REPORT, Api, start_api
from processes import Sandbox, peak_megabytes
from workloads import LEGACY, Call, Workload, list_tools, plain_get, search_github

# The first pattern that matches a case's name gives its budget.
MAX_FLOORS = {
    "1 KB call, (gRPC|MCP) source": 8,
    "1 KB call.*: Doorward.*split": 9,
    "1 KB call.*: Doorward": 6,
    "redacted 100 KB call: Doorward(?!.*split)": 45,
    "refresh: Doorward": 60,
    "introspection: Doorward": 10,
    "search": 25,
}
FLOOR_SECONDS = 1

LAYOUTS: dict[str, gateways.Layout] = {
    "Doorward, SQLite": gateways.doorward_sqlite,
    "Doorward, PostgreSQL": gateways.doorward_postgres,
    "Doorward, split": gateways.doorward_split,
    "FastMCP": gateways.fastmcp,
}
WORKLOADS: dict[str, Workload] = {
    "1 KB call": Call("get_customer", {"id": "cus_1"}, CUSTOMER),
    f"1 KB call, {LEGACY}": Call("get_customer", {"id": "cus_1"}, CUSTOMER, LEGACY),
    "1 KB write": Call(
        "update_customer", {"id": "cus_1", "name": "Example", "notes": "note " * 200}, CUSTOMER
    ),
    "100 KB call": Call("get_report", {"id": "rep_1"}, REPORT),
    "list of 500 tools": list_tools,
}
DOORWARD_WORKLOADS: dict[str, Workload] = {
    "redacted 100 KB call": Call("get_redacted_report", {"id": "rep_1"}, REDACTED_REPORT),
    "refresh": grants.refresh,
    "introspection": grants.introspect,
}


@dataclass(frozen=True)
class Case:
    name: str
    layout: gateways.Layout
    workload: Workload

    @property
    def max_floors(self) -> float:
        return next((most for cases, most in MAX_FLOORS.items() if re.match(cases, self.name)), math.inf)


CASES = [
    Case("1 KB reply: nginx as a proxy", gateways.nginx_proxy, plain_get),
    Case(
        "1 KB call, gRPC source: Doorward, SQLite",
        gateways.doorward_with_grpc,
        Call("Customers_Get", {"id": "cus_1"}, CUSTOMER),
    ),
    Case(
        "1 KB call, MCP source: Doorward, SQLite",
        gateways.doorward_with_mcp,
        Call("relayed_customer", {"id": "cus_1"}, CUSTOMER),
    ),
    *(Case(f"{job}: {name}", LAYOUTS[name], WORKLOADS[job]) for job in WORKLOADS for name in LAYOUTS),
    *(
        Case(f"{job}: {name}", layout, workload)
        for job, workload in DOORWARD_WORKLOADS.items()
        for name, layout in LAYOUTS.items()
        if name.startswith("Doorward")
    ),
    Case("search of GitHub's tools: Doorward, SQLite", gateways.doorward_searching_github, search_github),
]


def measure(case: Case, api: Api, floor_us: Callable[[], float], seconds: int, repeats: int) -> float:
    """Prints the case's median run as a table row, and returns its cost in floors."""
    with Sandbox() as sandbox:
        gateway = case.layout(sandbox, api)
        exchange = case.workload(gateway)
        warm_up = load.run(exchange, gateway.pids, seconds=1)
        # The machine's speed drifts, so each run is set against a floor taken just before it.
        pairs = [(floor_us(), load.run(exchange, gateway.pids, seconds)) for _ in range(repeats)]
        megabytes = peak_megabytes(gateway.pids)
        if gateway.count_audit_rows and isinstance(case.workload, Call):
            rows, answered = (
                gateway.count_audit_rows(),
                warm_up.answered + sum(run.answered for _, run in pairs),
            )
            if rows < answered:
                raise SystemExit(f"{case.name}: {answered} calls were answered, but only {rows} audited.")
    floor, run = sorted(pairs, key=lambda pair: pair[1].cpu_us / pair[0])[repeats // 2]
    floors = run.cpu_us / floor
    print(
        f"| {case.name} | {run.cpu_us:,.0f} | {floors:,.1f} | {run.per_second:,.0f} "
        f"| {run.p50_ms:,.1f} | {run.p99_ms:,.1f} | {megabytes:,.0f} |",
        flush=True,
    )
    return floors


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the cases whose name matches this regex")
    parser.add_argument("--seconds", type=int, default=5, help="length of each run (default: 5)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case (default: 3)")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.filter, case.name, re.IGNORECASE)]
    times_gates = re.search(options.filter, gates.NAME, re.IGNORECASE)
    if not cases and not times_gates:
        names = [gates.NAME, *(case.name for case in CASES)]
        parser.error("no case matches. The cases are:\n" + "\n".join(names))
    if min(options.seconds, options.repeats) < 1:
        parser.error("--seconds and --repeats must be at least 1")

    over = []
    if times_gates and gates.measure(options.repeats) > gates.MAX_LOADS:
        over.append(f"{gates.NAME} takes over {gates.MAX_LOADS} loads.")
    if cases:
        over += measure_cases(cases, options.seconds, options.repeats)
    if over:
        sys.exit("\n".join(over))


def measure_cases(cases: list[Case], seconds: int, repeats: int) -> list[str]:
    """Prints the table, and returns a complaint for each case that is over its limit."""
    with Sandbox() as api_sandbox, Sandbox() as proxy_sandbox:
        api = start_api(api_sandbox)
        proxy = gateways.nginx_proxy(proxy_sandbox, api)

        def floor_us() -> float:
            return load.run(plain_get(proxy), proxy.pids, FLOOR_SECONDS).cpu_us

        print("| Case | CPU, µs | Floors | Requests/s | p50, ms | p99, ms | Memory, MB |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        costs = [(case, measure(case, api, floor_us, seconds, repeats)) for case in cases]
    return [
        f"{case.name} costs over {case.max_floors} floors." for case, cost in costs if cost > case.max_floors
    ]


if __name__ == "__main__":
    main()
