"""Times pages, commands and start-up at one size and at ten times that, and fails if one outgrows its job."""

import argparse
import re
import statistics
import sys

import gateways
from deployment import Cost, Deployment, Store
from processes import Sandbox
from scale_cases import DIMENSIONS, Case, Dimension

FACTOR = 10
MOST_GROWTH = {False: 3, True: 2 * FACTOR}
"""By whether the job grows. Both leave room for noise and colder caches; a square would be 100."""
NOISE = Cost(milliseconds=3, megabytes=24)
"""Added to the smaller cost. Work can reuse memory that the server already holds."""
MOST_RUNS, ENOUGH_MILLISECONDS = 5, 500
STORES: dict[str, Store] = {"SQLite": gateways.doorward_sqlite, "PostgreSQL": gateways.doorward_postgres}


def measure(deployment: Deployment, case: Case) -> Cost:
    runs: list[Cost] = []
    while len(runs) < MOST_RUNS and sum(run.milliseconds for run in runs) < ENOUGH_MILLISECONDS:
        runs.append(deployment.cost(case.work))
    return Cost(statistics.median_low(run.milliseconds for run in runs), max(run.megabytes for run in runs))


def measure_all(dimension: Dimension, cases: list[Case], store: Store, size: int) -> dict[Case, Cost]:
    if not cases:
        return {}
    with Sandbox() as sandbox:
        deployment = dimension.deploy(sandbox, store, size)
        return {case: measure(deployment, case) for case in cases}


def outgrows(case: Case, small: Cost, large: Cost) -> bool:
    most = MOST_GROWTH[case.is_linear]
    return (
        large.milliseconds > (small.milliseconds + NOISE.milliseconds) * most
        or large.megabytes > (small.megabytes + NOISE.megabytes) * most
    )


def cell(small: float, large: float) -> str:
    ratio = f" ({large / small:.1f})" if small >= 1 else ""
    return f"{small:,.0f} → {large:,.0f}{ratio}"


def compare(dimension: Dimension, cases: list[Case], stores: list[str]) -> list[str]:
    """Prints a table, and returns a complaint for each case that grows faster than its job."""
    sizes = dimension.size, dimension.size * FACTOR
    costs = {}
    for name in stores:
        wanted = [case for case in cases if case.on_postgres or name == "SQLite"]
        small, large = (measure_all(dimension, wanted, STORES[name], size) for size in sizes)
        costs[name] = {case: (small[case], large[case]) for case in wanted}

    headings = [f"{sizes[0]:,} → {sizes[1]:,} {dimension.name}", "Job", *(f"{name}, ms" for name in stores)]
    print(f"| {' | '.join(headings)} | Memory, MB |\n|---{'|--:' * len(headings)}|")
    complaints = []
    for case in cases:
        pairs = {name: costs[name][case] for name in stores if case in costs[name]}
        if not pairs:
            continue
        times = {name: cell(small.milliseconds, large.milliseconds) for name, (small, large) in pairs.items()}
        memory = cell(*(max(pair[index].megabytes for pair in pairs.values()) for index in (0, 1)))
        cells = [case.name, str(FACTOR if case.is_linear else 1), *(times.get(name, "") for name in stores)]
        print(f"| {' | '.join(cells)} | {memory} |")
        slow = [name for name, pair in pairs.items() if outgrows(case, *pair)]
        complaints += [
            f"{case.name} outgrows its job with more {dimension.name}, on {name}." for name in slow
        ]
    print(flush=True)
    return complaints


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-scale", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regex, for names like 'people: sign in'")
    parser.add_argument("--database", choices=STORES, help="use only this one")
    options = parser.parse_args()
    is_chosen = re.compile(options.filter, re.IGNORECASE).search
    chosen = [(it, [case for case in it.cases if is_chosen(f"{it.name}: {case.name}")]) for it in DIMENSIONS]
    if not any(cases for _, cases in chosen):
        parser.error("no case matches")
    stores = [options.database] if options.database else list(STORES)
    complaints = [it for dimension, cases in chosen if cases for it in compare(dimension, cases, stores)]
    if complaints:
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
