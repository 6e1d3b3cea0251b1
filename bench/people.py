"""What it costs Doorward itself when each of many people has a process of their own."""

import os
from dataclasses import replace
from pathlib import Path

import gateways
from api import CUSTOMER, Api
from processes import Sandbox, megabytes
from workloads import Call

NAME = "a process for each of 200 people"
PEOPLE = 200
MAX_KILOBYTES_EACH, MAX_DESCRIPTORS_EACH = 250, 5
CALL = Call("relayed_customer", {"id": "cus_1"}, CUSTOMER)


def measure(api: Api, _repeats: int) -> list[str]:
    """Prints the table, and returns a complaint if it misses a target."""
    binary = os.environ["DOORWARD_BIN"]
    with Sandbox() as sandbox:
        gateway = gateways.doorward_with_program(sandbox, api, ", per_person = true")

        def usage() -> tuple[float, int]:
            return megabytes(gateway.pids, "VmRSS"), len(list(Path(f"/proc/{gateway.pids[0]}/fd").iterdir()))

        CALL(gateway)
        before = usage()
        for email in (f"person{number}@example.com" for number in range(PEOPLE)):
            sandbox.run(binary, "user", "add", email)
            CALL(replace(gateway, token=sandbox.run(binary, "token", "create", "--user", email)))
        after = usage()
    kilobytes, descriptors = (after[0] - before[0]) * 1000 / PEOPLE, (after[1] - before[1]) / PEOPLE
    print("| People | Memory for each, KB | Descriptors for each |\n|--:|--:|--:|")
    print(f"| {PEOPLE} | {kilobytes:,.0f} | {descriptors:.1f} |\n", flush=True)
    is_met = kilobytes <= MAX_KILOBYTES_EACH and descriptors <= MAX_DESCRIPTORS_EACH
    return (
        []
        if is_met
        else [f"A person costs over {MAX_KILOBYTES_EACH} KB or {MAX_DESCRIPTORS_EACH} descriptors."]
    )
