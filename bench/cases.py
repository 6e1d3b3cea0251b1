"""What is measured, and what each case may cost."""

import math
from dataclasses import dataclass, replace
from functools import partial

import gateways
import grants
import trail
from api import CUSTOMER, LONG_REPORT, REDACTED_REPORT, REPORT, REPORT_IDS, rows
from gateways import ONE_PROCESS, Layout
from workloads import LEGACY, Call, CutCall, Workload, list_tools, plain_get, search_github, second_page

MAX_GROWTH = 1.3
"""How many times the usual cost a call may have with many tools or a long audit trail."""

READ = Call("get_customer", {"id": "cus_1"}, CUSTOMER)
WRITE = Call("update_customer", {"id": "cus_1", "name": "Example", "notes": "note " * 200}, CUSTOMER)
LARGE_WRITE = Call("import_report", {"id": "rep_1", "rows": rows(1100)}, CUSTOMER)
LARGE = Call("get_report", {"id": "rep_1"}, REPORT)
NARROWED = Call("get_report", {"id": "rep_1", "_fields": ["rows.id"]}, REPORT_IDS)
CUT = CutCall("get_report", {"id": "rep_1"}, REPORT)
LONG_CUT = CutCall("get_report", {"id": "long"}, LONG_REPORT)
REDACTED = Call("get_redacted_report", {"id": "rep_1"}, REDACTED_REPORT)

EMPTY_SCRIPT = Call("run_read_script", {"code": "return { n: 0 }"}, {"n": 0})
EMPTY_PYTHON = Call("execute", {"code": 'return {"n": 0}'}, {"n": 0})
READS_SCRIPT = Call(
    "run_read_script",
    {"code": "for (let n = 0; n < 40; n++) it = await tools.get_customer({ id: 'cus_1' }); return it"},
    CUSTOMER,
)
READS_PYTHON = Call(
    "execute",
    {"code": "for _ in range(40):\n    it = await call_tool('get_customer', {'id': 'cus_1'})\nreturn it"},
    CUSTOMER,
)

SQLITE = "Doorward, SQLite"
SPLIT: dict[str, Layout] = {"Doorward, split": gateways.doorward_split}
UNCUT = {
    name: gateways.with_settings(layout, SURFACE__MAX_RESULT_BYTES="1000000")
    for name, layout in ONE_PROCESS.items()
}
LISTING = {name: gateways.with_list(layout) for name, layout in ONE_PROCESS.items()}
# Many tokens together make the load, each within the default limit.
DEFAULT_LIMIT = {
    name: gateways.with_settings(layout, LIMITS__MCP__PER_MINUTE="120", LIMITS__MCP__BURST="60")
    for name, layout in ONE_PROCESS.items()
}
PEER: dict[str, Layout] = {"FastMCP": gateways.fastmcp}
SCRIPTS: dict[str, Layout] = {SQLITE: gateways.doorward_with_scripts}
CODE_MODE: dict[str, Layout] = {"FastMCP": partial(gateways.fastmcp, mode="code")}


@dataclass(frozen=True)
class Case:
    name: str
    layout: Layout
    workload: Workload
    max_floors: float = math.inf
    usual: str = ""
    """The case whose cost this one may exceed by `MAX_GROWTH`, or else by `max_more_floors`."""
    max_connections: int = 1_000_000
    """For a case so slow that no request would end in time otherwise."""
    max_more_floors: float | None = None

    def target(self, costs: dict[str, float]) -> float:
        usual = costs.get(self.usual, math.inf)
        grown = usual * MAX_GROWTH if self.max_more_floors is None else usual + self.max_more_floors
        return min(self.max_floors, grown)


def each(
    job: str, layouts: dict[str, Layout], workload: Workload, max_floors: float = math.inf
) -> list[Case]:
    return [Case(f"{job}: {name}", layout, workload, max_floors) for name, layout in layouts.items()]


def in_both_eras(job: str, layouts: dict[str, Layout], call: Call, max_floors: float) -> list[Case]:
    legacy = replace(call, revision=LEGACY)
    return each(job, layouts, call, max_floors) + each(f"{job}, {LEGACY}", layouts, legacy, max_floors)


CASES = [
    Case("1 KB reply: nginx as a proxy", gateways.nginx_proxy, plain_get),
    *in_both_eras("1 KB call", ONE_PROCESS, READ, 3.5),
    *in_both_eras("1 KB call", SPLIT, READ, 8),
    *each("1 KB call", PEER, READ),
    *each("1 KB call, 10,000 OAuth tokens", DEFAULT_LIMIT, replace(READ, grants=10_000), 6),
    *each(
        "1 KB call, a token's first use", DEFAULT_LIMIT, replace(READ, grants=2_000, is_first_use=True), 12
    ),
    *(
        Case(f"1 KB call, {more}: {name}", grow(layout), READ, usual=f"1 KB call: {name}")
        for more, grow in [
            ("5,000 tools", partial(gateways.with_tools, 5_000)),
            ("10 million audit rows", partial(trail.with_rows, 10_000_000)),
        ]
        for name, layout in ONE_PROCESS.items()
    ),
    *(
        Case(
            f"1 KB call, {ratio:.0%} traced: {SQLITE}",
            gateways.with_tracing(ratio, ONE_PROCESS[SQLITE]),
            READ,
        )
        for ratio in (0.01, 1)
    ),
    *(
        Case(
            f"1 KB call, webhook for all events: {name}",
            gateways.with_webhook(layout),
            READ,
            usual=f"1 KB call: {name}",
            max_more_floors=1,
        )
        for name, layout in ONE_PROCESS.items()
    ),
    *each(
        "1 KB call, gRPC source",
        {SQLITE: gateways.doorward_with_grpc},
        replace(READ, tool="Customers_Get"),
        8,
    ),
    *each(
        "1 KB call, MCP source",
        {SQLITE: gateways.doorward_with_mcp},
        replace(READ, tool="relayed_customer"),
        8,
    ),
    *each(
        "1 KB call, stdio source",
        {SQLITE: gateways.doorward_with_program},
        replace(READ, tool="relayed_customer"),
        6,
    ),
    *in_both_eras("1 KB write", ONE_PROCESS, WRITE, 7),
    *each("write with 90 KB of arguments", ONE_PROCESS, LARGE_WRITE, 35),
    *each("100 KB reply, paged and stored", ONE_PROCESS, CUT, 40),
    *each("1 MB reply, paged and stored", ONE_PROCESS, LONG_CUT, 300),
    *each("one stored page", ONE_PROCESS, partial(second_page, LONG_CUT), 15),
    *each("100 KB reply with _fields", ONE_PROCESS, NARROWED, 20),
    *in_both_eras("100 KB reply, whole", UNCUT, LARGE, 16),
    *each("100 KB reply, whole", PEER, LARGE),
    *each("100 KB reply, whole and redacted", UNCUT, REDACTED, 45),
    *each("list of 500 tools", LISTING, list_tools, 4.5),
    *each(f"list of 500 tools, {LEGACY}", LISTING, partial(list_tools, revision=LEGACY), 4.5),
    *each("list of 500 tools", PEER, list_tools),
    *each("search of GitHub's tools", {SQLITE: gateways.doorward_searching_github}, search_github, 25),
    *each("empty script", SCRIPTS, EMPTY_SCRIPT, 40),
    *each("empty script", CODE_MODE, EMPTY_PYTHON),
    *each("script of 40 reads", SCRIPTS, READS_SCRIPT, 400),
    Case("script of 40 reads: FastMCP", CODE_MODE["FastMCP"], READS_PYTHON, max_connections=2),
    *each("refresh", ONE_PROCESS, grants.refresh, 60),
    *each("introspection", ONE_PROCESS, grants.introspect, 10),
]
