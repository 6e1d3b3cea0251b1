"""Does ten tasks of several steps on a real Jupyter server, by direct calls and by one script each.

It counts the calls, and the bytes of the results that a model would read. The direct calls ask only for the
`_fields` that they need. Both ways must give the same answer.
"""

import json
import os
import random
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jupyter_server

from gateways import USER, Gateway
from processes import Sandbox, free_port
from workloads import MODERN, ask

EXAMPLE = Path(__file__).parents[1] / "examples/jupyter"
FOLDERS, LIBRARIES = ["churn", "pricing", "support"], ["numpy", "pandas", "polars", "scipy", "torch"]


class Model:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway, self.calls, self.bytes = gateway, 0, 0

    def call(self, tool: str, **arguments: object) -> Any:
        reply = ask(self.gateway, MODERN, "tools/call", {"name": tool, "arguments": arguments}).reply
        result = json.loads(reply)["result"]
        texts = [block["text"] for block in result["content"]]
        if result["isError"] or '"cursor"' in "".join(texts[1:]):
            raise SystemExit(f"{tool} failed, or was cut: {texts}")
        self.calls, self.bytes = self.calls + 1, self.bytes + len("".join(texts).encode())
        return json.loads(texts[0]) if texts[0][0] in '[{"' or texts[0].isdigit() else None

    def list(self, path: str, *fields: str) -> Any:
        kept = [f"content.{field}" for field in ["path", *fields]]
        return sorted(
            self.call("read_contents", path=path, _fields=kept)["content"], key=lambda it: it["path"]
        )

    def files(self, *fields: str) -> Any:
        return [file for folder in self.list("") for file in self.list(folder["path"], *fields)]

    def notebooks(self, folder: str, *fields: str) -> Any:
        """The path and the cells of each."""
        paths = [it["path"] for it in self.list(folder) if it["path"].endswith(".ipynb")]
        kept = [f"content.cells.{field}" for field in fields]
        return [(it, self.call("read_contents", path=it, _fields=kept)["content"]["cells"]) for it in paths]

    def text(self, path: str) -> Any:
        return self.call("read_contents", path=path, _fields=["content"])["content"]


def clear_outputs(model: Model) -> int:
    paths = [it["path"] for it in model.list("support") if it["path"].endswith(".ipynb")]
    for path in paths:
        content = model.text(path)
        content["cells"] = [cell | {"outputs": []} for cell in content["cells"]]
        model.call("save_contents", path=path, type="notebook", content=content, _fields=["path"])
    return len(paths)


def write_index(model: Model) -> int:
    titles = [cells[0]["source"].splitlines()[0] for _, cells in model.notebooks("churn", "source")]
    text = "\n".join(titles)
    model.call(
        "save_contents", path="churn/index.md", type="file", format="text", content=text, _fields=["path"]
    )
    return len(titles)


PRELUDE = """
const read = async (path) => (await tools.read_contents({ path })).content;
const list = async (path) => (await read(path)).sort((a, b) => (a.path < b.path ? -1 : 1));
const files = async () => (await Promise.all((await list("")).map((it) => list(it.path)))).flat();
const notebooks = async (folder) => Promise.all((await list(folder)).filter((it) => it.type === "notebook")
  .map(async ({ path }) => ({ path, content: await read(path) })));
"""

TASKS: list[tuple[str, Callable[[Model], object], str]] = [
    (
        "count the files in each folder",
        lambda model: dict(Counter(it["path"].split("/")[0] for it in model.files())),
        """const counts = {};
        for (const [name] of (await files()).map((it) => it.path.split("/")))
          counts[name] = (counts[name] ?? 0) + 1;
        return counts""",
    ),
    (
        "find the three largest files",
        lambda model: [it["path"] for it in sorted(model.files("size"), key=lambda it: -it["size"])[:3]],
        "return (await files()).sort((a, b) => b.size - a.size).slice(0, 3).map((it) => it.path)",
    ),
    (
        "find the notebooks that import torch",
        lambda model: [
            path for path, cells in model.notebooks("churn", "source") if "import torch" in str(cells)
        ],
        """return (await notebooks("churn"))
          .filter((it) => it.content.cells.some((cell) => cell.source.includes("import torch")))
          .map((it) => it.path)""",
    ),
    (
        "find the notebooks that ended in an error",
        lambda model: [
            path for path, cells in model.notebooks("pricing", "outputs.output_type") if "error" in str(cells)
        ],
        """return (await notebooks("pricing"))
          .filter((it) => it.content.cells.some((cell) => cell.outputs[0].output_type === "error"))
          .map((it) => it.path)""",
    ),
    (
        "list a folder's TODO comments",
        lambda model: [
            line
            for _, cells in model.notebooks("pricing", "source")
            for cell in cells
            for line in cell["source"].splitlines()
            if "TODO" in line
        ],
        """return (await notebooks("pricing")).flatMap((it) => it.content.cells)
          .flatMap((cell) => cell.source.split("\\n")).filter((line) => line.includes("TODO"))""",
    ),
    (
        "count the cells of all notebooks",
        lambda model: sum(len(cells) for it in FOLDERS for _, cells in model.notebooks(it, "cell_type")),
        """const all = await Promise.all(["churn", "pricing", "support"].map(notebooks));
        return all.flat().flatMap((it) => it.content.cells).length""",
    ),
    (
        "add up a column of every CSV file",
        lambda model: sum(
            int(row.split(",")[2])
            for it in model.files()
            if it["path"].endswith(".csv")
            for row in model.text(it["path"]).splitlines()[1:]
        ),
        """const tables = (await files()).filter((it) => it.path.endsWith(".csv")).map((it) => read(it.path));
        return (await Promise.all(tables)).flatMap((it) => it.split("\\n").slice(1))
          .reduce((sum, row) => sum + Number(row.split(",")[2]), 0)""",
    ),
    (
        "count the customers that two files share",
        lambda model: len(
            set.intersection(
                *(
                    {row.split(",")[0] for row in model.text(f"{it}/data.csv").splitlines()[1:]}
                    for it in FOLDERS[:2]
                )
            )
        ),
        """const ids = async (path) =>
          new Set((await read(path)).split("\\n").slice(1).map((it) => it.split(",")[0]));
        return (await ids("churn/data.csv")).intersection(await ids("pricing/data.csv")).size""",
    ),
    (
        "write an index of a folder's notebooks",
        write_index,
        """const titles = (await notebooks("churn")).map((it) => it.content.cells[0].source.split("\\n")[0]);
        const content = titles.join("\\n");
        await tools.save_contents({ path: "churn/index.md", type: "file", format: "text", content });
        return titles.length""",
    ),
    (
        "clear the outputs of a folder's notebooks",
        clear_outputs,
        """const all = await notebooks("support");
        for (const { content } of all) for (const cell of content.cells) cell.outputs = [];
        await Promise.all(all.map((it) => tools.save_contents({ ...it, type: "notebook" })));
        return all.length""",
    ),
]


def write_files(root: Path) -> None:
    """Three folders, each with eight notebooks of a dozen cells and a table of 200 rows."""
    chance = random.Random(1)

    def cell(number: int) -> dict[str, object]:
        lines = [f"# Step {number}", f"import {chance.choice(LIBRARIES[: 5 if number == 0 else 4])}"]
        lines += [f"frame_{number} = load('data.csv').groupby('region').amount.mean()"]
        lines += ["# TODO: check the totals"] if chance.random() < 0.04 else []
        error = {"output_type": "error", "ename": "KeyError", "evalue": "'region'", "traceback": []}
        printed = {"output_type": "stream", "name": "stdout", "text": f"north {chance.random()}\n" * 4}
        outputs = [error if chance.random() < 0.03 else printed]
        source = "\n".join(lines)
        return {
            "cell_type": "code",
            "execution_count": 1,
            "metadata": {},
            "outputs": outputs,
            "source": source,
        }

    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        rows = [f"cus_{chance.randrange(400)},north,{chance.randrange(1000)}" for _ in range(200)]
        (root / folder / "data.csv").write_text("\n".join(["customer,region,amount", *rows]))
        for number in range(8):
            notebook = {"cells": [*map(cell, range(12))], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
            (root / folder / f"study-{number}.ipynb").write_text(json.dumps(notebook))


def start(sandbox: Sandbox) -> Gateway:
    binary, root = os.environ["DOORWARD_BIN"], sandbox.directory / "files"
    jupyter_port, port = free_port(), free_port()
    write_files(root)
    shutil.copytree(EXAMPLE, sandbox.directory, dirs_exist_ok=True)
    shutil.copy(Path(jupyter_server.__path__[0]) / "services/api/api.yaml", sandbox.directory)
    sandbox.env |= {
        "JUPYTER_TOKEN": os.urandom(16).hex(),
        "DOORWARD_SOURCES__JUPYTER__BASE_URL": f"http://127.0.0.1:{jupyter_port}",
        "DOORWARD_SURFACE__SCRIPTS": "true",
        "DOORWARD_LIMITS__MCP__BURST": "1000",
    }
    flags = ["--allow-root", "--ip=127.0.0.1", f"--port={jupyter_port}"]
    sandbox.serve(jupyter_port, sys.executable, "-m", "jupyter_server", *flags, str(root))
    sandbox.run(binary, "user", "add", USER)
    token = sandbox.run(binary, "token", "create", "--user", USER, "--scope", "mcp:write")
    pid = sandbox.serve(port, binary, "serve", f"--listen=127.0.0.1:{port}")
    return Gateway(f"http://127.0.0.1:{port}", [pid], token)


def main() -> None:
    print("| Task | Direct calls | Bytes read | Bytes read with one script |\n|---|---|---|---|")
    with Sandbox() as sandbox:
        gateway, totals = start(sandbox), [0, 0, 0]
        for name, directly, code in TASKS:
            direct, scripted = Model(gateway), Model(gateway)
            if (expected := directly(direct)) != (answer := scripted.call("run_script", code=PRELUDE + code)):
                raise SystemExit(f"{name}: the script gave {answer}, and direct calls {expected}")
            figures = [direct.calls, direct.bytes, scripted.bytes]
            totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
            print(f"| {name} |", *(f"{figure:,} |" for figure in figures))
    print("| all ten |", *(f"{total:,} |" for total in totals))


if __name__ == "__main__":
    main()
