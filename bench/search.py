"""Measures how often `search_tools` finds the tools that a request needs; see docs/search.md.

A public benchmark's requests alternate between those that may be used for tuning and those that are held out.
"""

import argparse
import csv
import json
import os
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path
from statistics import mean
from typing import Any

from gateways import USER, Gateway
from processes import Sandbox, free_port
from workloads import MODERN, ask

OWN_REQUESTS = Path(__file__).parents[1] / "libs/catalog/tests/catalog"
HITS, NAMES, TOOLE_SAMPLE = 5, 10, 600
PARTS = ["tuning", "held"]


@dataclass(frozen=True)
class Request:
    part: str
    text: str
    steps: list[list[str]]
    """For each step, the tools that would serve it: by name, or as `METHOD /path`."""


@dataclass(frozen=True)
class Api:
    name: str
    documents: list[bytes]
    requests: list[Request]


def each(steps: list[str]) -> list[list[str]]:
    return [[step] for step in sorted({step.strip() for step in steps})]


def alternating(rows: list[tuple[str, list[str]]]) -> list[Request]:
    return [Request(part, text, each(steps)) for part, (text, steps) in zip(cycle(PARTS), rows)]


def restbench(root: Path) -> Iterator[Api]:
    for name in ["tmdb", "spotify"]:
        rows = json.loads((root / f"datasets/{name}.json").read_text())
        requests = alternating([(row["query"], row["solution"]) for row in rows])
        yield Api(name, [(root / f"specs/{name}_oas.json").read_bytes()], requests)


def socbench(root: Path) -> Iterator[Api]:
    for sector in sorted((root / "socbench-d/benchmark/socbenchd_1").glob("*/")):
        rows = json.loads((sector / "queries.json").read_text())["queries"]
        documents = [path.read_bytes() for path in sorted(sector.glob("*/openapi.json"))]
        yield Api(
            "socbench-d", documents, [Request("held", it["query"], each(it["endpoints"])) for it in rows]
        )


def toole(root: Path) -> Iterator[Api]:
    tools = json.loads((root / "dataset/plugin_des.json").read_text())
    paths = {
        f"/{name}": {"get": {"operationId": name, "description": description}}
        for name, description in tools.items()
    }
    document = {"openapi": "3.1.0", "info": {"title": "ToolE", "version": "1"}, "paths": paths}
    with (root / "dataset/data/all_clean_data.csv").open() as file:
        rows = random.Random(1).sample(list(csv.DictReader(file)), TOOLE_SAMPLE)
    requests = alternating([(row["Query"], [f"GET /{row['Tool']}"]) for row in rows])
    yield Api("toole", [json.dumps(document).encode()], requests)


def own(documents: Path, file: str) -> Iterator[Api]:
    lines = (OWN_REQUESTS / file).read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    for document, group in groupby(rows, key=lambda row: row[0]):
        requests = [Request(part, text, [it.split() for it in steps]) for _, part, text, *steps in group]
        yield Api(file, [(documents / document).read_bytes()], requests)


BENCHMARKS: dict[str, Callable[[Path], Iterator[Api]]] = {
    "restbench": restbench,
    "socbench": socbench,
    "toole": toole,
    "requests": lambda documents: own(documents, "requests.tsv"),
    "tasks": lambda documents: own(documents, "tasks.tsv"),
}


def start(sandbox: Sandbox, api: Api, embeddings: list[str] | None) -> tuple[Gateway, dict[str, str]]:
    """Also returns each tool's `METHOD /path`. No API is called."""
    binary, port = os.environ["DOORWARD_BIN"], free_port()
    config = ['surface.mode = "search"', "limits.mcp = { per_minute = 100_000, burst = 100_000 }"]
    if embeddings:
        url, model = map(json.dumps, embeddings)
        config += [f'surface.embeddings = {{ url = {url}, model = {model}, budget = "search" }}']
        config += ["budgets.search = { per_minute = 100_000, burst = 100_000 }"]
    for number, document in enumerate(api.documents):
        (sandbox.directory / f"{number}.yaml").write_bytes(document)
        config += [f"[sources.s{number}]", f'openapi = "{number}.yaml"', 'base_url = "http://127.0.0.1:9"']
        config += [f'prefix = "s{number}"'] * (len(api.documents) > 1)
    (sandbox.directory / "doorward.toml").write_text("\n".join(config))
    sandbox.run(binary, "generate")
    tools = json.loads((sandbox.directory / "doorward.manifest.json").read_text())["tools"]
    routes = {tool["name"]: "{method} {path}".format(**tool["exposure"]) for tool in tools}
    sandbox.run(binary, "user", "add", USER)
    token = sandbox.run(binary, "token", "create", "--user", USER, "--scope", "mcp:write")
    pid = sandbox.serve(port, binary, "serve", f"--listen=127.0.0.1:{port}")
    return Gateway(f"http://127.0.0.1:{port}", [pid], token), routes


def search(gateway: Gateway, query: str) -> Any:
    """Waits while the tools are being embedded."""
    arguments = {"query": query[:1000], "limit": NAMES}
    while True:
        reply = ask(gateway, MODERN, "tools/call", {"name": "search_tools", "arguments": arguments}).reply
        found = json.loads(json.loads(reply)["result"]["content"][0]["text"])
        if "note" not in found:
            return found["tools"]
        if "still being indexed" not in found["note"]:
            raise SystemExit(found["note"])
        time.sleep(1)


def shortlists(hits: Any) -> list[list[str]]:
    """The first five; the first ten; and the first five, then their needs, then further hits, up to ten."""
    names = [hit["name"] for hit in hits]
    needs = [name for hit in hits[:HITS] for name in hit["needs"]]
    return [names[:HITS], names, list(dict.fromkeys(names[:HITS] + needs + names))[:NAMES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("path", type=Path, help="its repository, or for our own the folder of documents")
    parser.add_argument("--embeddings", nargs=2, metavar=("URL", "MODEL"))
    parser.add_argument("--part", choices=PARTS, help="ask only these requests")
    options = parser.parse_args()

    shares = defaultdict(list)
    for api in BENCHMARKS[options.benchmark](options.path):
        with Sandbox() as sandbox:
            gateway, routes = start(sandbox, api, options.embeddings)
            for request in (it for it in api.requests if options.part in (None, it.part)):
                lists = shortlists(search(gateway, request.text))
                found = [{*names, *(routes[name] for name in names)} for names in lists]
                row = [mean(not it.isdisjoint(step) for step in request.steps) for it in found]
                shares[api.name, request.part].append(row)
    print("| Set | Part | Requests | First five | First ten | Hits and needs |\n" + "|---" * 6 + "|")
    for (name, part), rows in shares.items():
        print(f"| {name} | {part} | {len(rows)} |", *(f"{mean(it):.1%} |" for it in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
