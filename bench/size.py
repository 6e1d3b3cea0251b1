"""Measures the stripped binary."""

import os

from api import Api
from processes import Sandbox

NAME = "size of the stripped binary"
MAX_MEGABYTES = 50


def measure(_api: Api, _repeats: int) -> list[str]:
    """Prints a table of its own, and returns a complaint if the target is missed."""
    with Sandbox() as sandbox:
        sandbox.run("strip", "-o", "stripped", os.environ["DOORWARD_BIN"])
        megabytes = (sandbox.directory / "stripped").stat().st_size / 1e6
    print(f"| {NAME} | MB |\n|---|--:|\n| Doorward | {megabytes:.1f} |\n")
    return [f"The stripped binary is over {MAX_MEGABYTES} MB."] * (megabytes > MAX_MEGABYTES)
