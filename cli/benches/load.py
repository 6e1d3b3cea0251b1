"""Repeats one exchange with wrk, and measures what that costs the gateway."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from processes import Sandbox, cpu_seconds, wait_until_idle

CONNECTIONS = 32
REQUEST_ID = 1_000_000_000
"""Where this stands in a body, each request gets its own number of the same width."""


@dataclass(frozen=True)
class Exchange:
    """A request, and the reply that is known to be right."""

    method: str
    url: str
    headers: dict[str, str]
    body: str
    reply: str
    refresh_tokens: Callable[[], list[str]] = list
    """Makes unspent tokens. With any, each request ends with one, and its reply must bring the next."""


@dataclass(frozen=True)
class Run:
    answered: int
    cpu_us: float
    per_second: float
    p50_ms: float
    p99_ms: float


def run(exchange: Exchange, pids: list[int], seconds: int) -> Run:
    with Sandbox() as sandbox:
        (sandbox.directory / "request").write_text(exchange.body)
        (sandbox.directory / "reply").write_text(exchange.reply)
        (sandbox.directory / "tokens").write_text("\n".join(exchange.refresh_tokens()))
        cpu_before = cpu_seconds(pids)
        output = sandbox.run(
            *("wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}", "--timeout=120"),
            *(f"--header={name}: {value}" for name, value in exchange.headers.items()),
            *(f"--script={Path(__file__).with_name('check.lua')}", exchange.url),
            *("--", exchange.method, str(REQUEST_ID)),
        )
        cpu = cpu_seconds(pids) - cpu_before
        report = json.loads(output.splitlines()[-1])
        if report["wrong"]:
            sample = (sandbox.directory / "wrong").read_text(errors="replace")[:500]
            raise SystemExit(
                f"{report['wrong']} of {report['answered']} replies were wrong, such as: {sample}"
            )
    if report["socket_errors"]:
        raise SystemExit(f"{report['socket_errors']} connections failed or timed out.")
    wait_until_idle(pids)
    answered = report["answered"]
    cpu_us = cpu * 1e6 / answered if answered else float("inf")
    return Run(
        answered, cpu_us, answered * 1e6 / report["us"], report["p50_us"] / 1e3, report["p99_us"] / 1e3
    )
