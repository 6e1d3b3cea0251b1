"""Repeats one exchange with wrk, and measures what that costs the gateway."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateways import Gateway
from processes import Sandbox, cpu_seconds, wait_until_idle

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
    refresh_tokens: Callable[[int], list[str]] = lambda _: []
    """Makes unspent tokens. With any, each request ends with one, and its reply must bring the next."""
    bearers: Sequence[str] = ()
    """Access tokens that take turns in the `authorization` header."""
    unused_bearers: Callable[[], Sequence[str]] = lambda: ()
    """Makes access tokens for one run, which ends when each has been used."""


@dataclass(frozen=True)
class Run:
    answered: int
    cpu_us: float
    database_cpu_us: float
    per_second: float
    p50_ms: float
    p99_ms: float


def run(exchange: Exchange, gateway: Gateway, connections: int, seconds: int) -> Run:
    payers = [gateway.pids, gateway.database.pids if gateway.database else []]
    with Sandbox() as sandbox:
        (sandbox.directory / "request").write_text(exchange.body)
        (sandbox.directory / "reply").write_text(exchange.reply)
        # wrk builds one request that it never sends.
        (sandbox.directory / "tokens").write_text("\n".join(exchange.refresh_tokens(connections + 1)))
        unused = exchange.unused_bearers()
        (sandbox.directory / "bearers").write_text("\n".join(unused or exchange.bearers))
        wait_until_idle(gateway.pids)
        before = [cpu_seconds(pids) for pids in payers]
        output = sandbox.run(
            *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}", "--timeout=120"),
            *(f"--header={name}: {value}" for name, value in exchange.headers.items()),
            *(f"--script={Path(__file__).with_name('check.lua')}", exchange.url),
            *("--", exchange.method, str(REQUEST_ID), str(len(unused) - connections)),
        )
        spent = [cpu_seconds(pids) - earlier for pids, earlier in zip(payers, before, strict=True)]
        report = json.loads(output.splitlines()[-1])
        if report["wrong"]:
            sample = (sandbox.directory / "wrong").read_text(errors="replace")[:500]
            raise SystemExit(
                f"{report['wrong']} of {report['answered']} replies were wrong, such as: {sample}"
            )
    if report["socket_errors"]:
        raise SystemExit(f"{report['socket_errors']} connections failed or timed out.")
    answered = report["answered"]
    cpu_us, database_cpu_us = (cpu * 1e6 / answered if answered else float("inf") for cpu in spent)
    per_second = answered * 1e6 / report["us"]
    return Run(answered, cpu_us, database_cpu_us, per_second, report["p50_us"] / 1e3, report["p99_us"] / 1e3)
