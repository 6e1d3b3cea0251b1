"""What can grow in a deployment, and the work that is timed as it does."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import directory
import grants
import trail
from api import Api, start_nginx, write_document
from deployment import Deployment, Store
from gateways import USER, Gateway
from processes import Sandbox
from workloads import MODERN, ask

NO_API = "http://127.0.0.1:0"
NOTES = Api(NO_API, Path(__file__).resolve().parents[1] / "examples/notes/openapi.yaml")
TOOLS_OF_A_SOURCE, POLL_SECONDS = 10, 2


@dataclass(frozen=True)
class Case:
    name: str
    work: Callable[[Deployment], object]
    is_linear: bool = False
    """Whether its job grows with the size, as a whole list or a search does. Otherwise it stays the same."""
    on_postgres: bool = True
    """False if it opens no database, or needs SQLite."""


@dataclass(frozen=True)
class Dimension:
    name: str
    size: int
    deploy: Callable[[Sandbox, Store, int], Deployment]
    cases: list[Case]


def page(path: str, expected: str, reader: str = "operator") -> Case:
    whose = "" if reader == "operator" else f", as the admin of `{reader}`"
    return Case(f"`{path}`{whose}", lambda it: it.get(reader, path, expected))


def command(arguments: str) -> Case:
    """`#` stands for a number that is new each time."""
    return Case(f"`doorward {arguments}`", lambda it: it.run(arguments.replace("#", str(1000 + it.turn))))


def linear(*cases: Case) -> list[Case]:
    return [replace(case, is_linear=True) for case in cases]


def sign_in(deployment: Deployment) -> None:
    with grants.signed_in(deployment.gateway):
        pass


def connect(deployment: Deployment) -> None:
    grants.connect(deployment.gateway, 1, {"client_id": directory.SHARED_CLIENT})


def apply(deployment: Deployment) -> None:
    people = (
        f'people."{deployment.turn}-{n}@example.com".memberships.small = "viewer"\n' for n in range(100)
    )
    (deployment.sandbox.directory / "team.toml").write_text("".join(people))
    deployment.run("apply team.toml --dry-run")


def search(gateway: Gateway) -> None:
    call = {"name": "search_tools", "arguments": {"query": "get the recent orders of a customer"}}
    if "summary" not in (reply := ask(gateway, MODERN, "tools/call", call).reply):
        raise SystemExit(f"The search found nothing: {reply[:500]}")


def poll(deployment: Deployment) -> None:
    files = deployment.sandbox.directory
    often = (files / "doorward.toml").read_text().replace('poll = "1h"', f'poll = "{POLL_SECONDS}s"')
    (files / "polling.toml").write_text(often)
    deployment.start_another(lambda _: time.sleep(2 * POLL_SECONDS), "--config=polling.toml")


def back_up_and_restore(deployment: Deployment) -> None:
    """Into a folder of its own, since the server has the database open."""
    (deployment.sandbox.directory / "restoring.toml").write_text('server.data_dir = "restored"')
    deployment.run(f"backup copy{deployment.turn}.db")
    deployment.run(f"--config=restoring.toml restore copy{deployment.turn}.db")


def doctor(deployment: Deployment) -> None:
    """It would ask the internet for assistants' documents."""
    deployment.sandbox.env["HTTPS_PROXY"] = NO_API
    deployment.run("doctor")


def analysed(deployment: Deployment) -> Deployment:
    """PostgreSQL would otherwise vacuum the new rows while cases are timed."""
    if deployment.database.pids:
        deployment.database.query("VACUUM ANALYZE")
    return deployment


def with_people(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    deployment = Deployment(sandbox, store, NOTES)
    directory.add_people(deployment.database, count)
    return analysed(deployment)


def with_workspaces(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    deployment = Deployment(sandbox, store, NOTES)
    directory.add_people(deployment.database, directory.SMALL_WORKSPACE)
    directory.add_workspaces(deployment.database, count)
    return analysed(deployment)


def with_trail(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    deployment = Deployment(sandbox, store, replace(NOTES, document=write_document(sandbox, 50)))
    trail.fill(deployment.database, count)
    while int(deployment.database.query("SELECT position FROM audit_tallied")) < count:
        time.sleep(1)
    return analysed(deployment)


def with_catalog(
    sandbox: Sandbox, store: Store, document: Path, copies: int = 0, source: str = ""
) -> Deployment:
    """Serves `document`, and so many `copies` of a further source, in which `{url}` is the API's."""
    url, _ = start_nginx(sandbox, "location ~ json$ { root .; } location / { return 200 '{}'; }")
    source = source.format(url=url)
    lines = (f'sources.s{n} = {{ {source}, base_url = "{url}", prefix = "s{n}" }}' for n in range(copies))
    servers = {f"s{n}": {"url": f"{url}/mcp"} for n in range(copies)}
    (sandbox.directory / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    deployment = Deployment(sandbox, store, Api(url, document, "search"), "\n".join(lines))
    # The first search builds the index.
    search(deployment.gateway)
    return deployment


def with_sources(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    document = write_document(sandbox, TOOLS_OF_A_SOURCE)
    return with_catalog(
        sandbox, store, document, count - 1, f'openapi = "{{url}}/{document.name}", poll = "1h"'
    )


def with_operations(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    return with_catalog(sandbox, store, write_document(sandbox, count))


def with_github(sandbox: Sandbox, store: Store, count: int) -> Deployment:
    document = Path(os.environ["GITHUB_OPENAPI"]).resolve()
    return with_catalog(sandbox, store, document, count - 1, f'openapi = "{document}"')


START = Case("start", lambda it: it.start_another(lambda _: None))
PEOPLE = [
    START,
    Case("sign in with a password", sign_in),
    Case("sign in, and connect a client that everybody uses", connect),
    Case("register a client", lambda it: grants.register(it.gateway)),
    page("/", USER),
    page("/tokens", USER),
    page("/admin/people", "person100"),
    page("/admin/people", "person100", "default"),
    page("/admin/people", "z0@", "small"),
    page("/admin/tokens", "laptop"),
    page("/admin/tokens", "laptop", "default"),
    page("/admin/tokens", "laptop", "small"),
    page("/admin/connections", "Shared"),
    page("/admin/connections", "Shared", "default"),
    page("/admin/connections", "Shared", "small"),
    page("/admin/clients", "App "),
    page("/admin/audit", "user.signed_in"),
    page("/admin/audit", "user.signed_in", "default"),
    page("/admin/api/people", "person100"),
    page("/admin/api/personal-tokens", "laptop"),
    page("/admin/api/connections", "Shared"),
    page("/admin/api/clients", "App "),
    command("user add new#@example.com"),
    command("user invite new#@example.com"),
    command("user set usr_# --role viewer"),
    command("user disable usr_#"),
    command("user remove usr_#"),
    command("token create --user usr_#"),
    command("token revoke tok_#"),
    command("client remove cli_#"),
    command("connection disconnect con_shared#"),
    command("key rotate"),
    command("migrate"),
    Case("`doorward apply`, with 100 new people", apply),
    *linear(
        page("/admin/people?q=z99@", "z99@example.com"),
        page("/admin/connections?q=z99@", "z99@example.com"),
        command("user list"),
        command("token list"),
        command("client list"),
        command("connection list"),
        replace(command("backup #.db"), on_postgres=False),
        Case("`doorward backup`, and `restore`", back_up_and_restore, on_postgres=False),
    ),
]
WORKSPACES = [
    Case("sign in with a password", sign_in),
    page("/admin/people", "z0@", "small"),
    Case("`doorward apply`, with 100 new people", apply),
    command("workspace add new#"),
    *linear(page("/admin/people", "z0@"), page("/admin/workspaces", "Team 1"), command("workspace list")),
]
SELDOM = "client_id=c2&containing.person=5@"
TRAIL = [
    page("/admin?days=30", "get_record_"),
    page("/admin?days=30", "get_record_", "small"),
    page("/admin/audit", "get_record_"),
    page("/admin/audit?user=7@example.com", "get_record_", "default"),
    page("/admin/audit?tool=get_record_5", "c0", "default"),
    page("/admin/audit?tool=never_called", "Nothing matches", "default"),
    page("/admin/audit?event=token.revoked", "@example.com"),
    page("/admin/audit?outcome=error&client=c2", "get_record_"),
    page("/admin/api/audit", "get_record_", "small"),
    # A page looks at 20,000 rows for each that it has room for, so these are at their bound at both sizes.
    page(f"/admin/api/audit?page_size=1&{SELDOM}", '"records":[]'),
    page(f"/admin/api/audit?page_size=1&{SELDOM}", '"records":[]', "default"),
    page("/admin/api/audit?page_size=1&containing.actor=nobody", '"records":[]', "default"),
    command("audit list"),
    *linear(
        page("/admin/audit?tool=get_record_5&client=c2", "Nothing matches", "default"),
        page("/admin/audit?actor=nobody", "Nothing matches", "default"),
        page("/admin/audit/export?format=csv", "get_record_", "small"),
        command("audit export --workspace small"),
    ),
]
LOAD = [
    replace(command(arguments), on_postgres=False)
    for arguments in ("tools list", "config validate", "lint", "coverage", "generate", "check")
]
CATALOG = [
    Case("`tools/list`, in search mode", lambda it: ask(it.gateway, MODERN, "tools/list", {})),
    command("user list"),
    *linear(
        Case("start, and search once", lambda it: it.start_another(search)),
        Case("`search_tools`", lambda it: search(it.gateway)),
        page("/admin/tools", "/admin/tool?"),
        page("/admin/tools", "/admin/tool?", "default"),
        page("/admin/audit", "user.signed_in"),
        Case("reload", Deployment.reload),
        Case("`doorward doctor`", doctor),
        command(f'tools call get_customer --user {USER} --args {{"id":"1"}}'),
    ),
]
POLL = Case("start, and ask each source again", poll, is_linear=True, on_postgres=False)
IMPORT = replace(command("--config=#.toml import mcp.json"), on_postgres=False)
INIT = replace(command(f"--config=#.toml init --openapi openapi.json --base-url {NO_API}"), on_postgres=False)
DIMENSIONS = [
    Dimension("people", 10_000, with_people, PEOPLE),
    Dimension("workspaces", 1_000, with_workspaces, WORKSPACES),
    Dimension("audit rows", 100_000, with_trail, TRAIL),
    Dimension("sources", 100, with_sources, [*CATALOG, POLL, *linear(*LOAD, IMPORT)]),
    Dimension("operations in one document", 1_000, with_operations, [*CATALOG, *linear(*LOAD, INIT)]),
    Dimension("copies of GitHub's document", 1, with_github, linear(START, CATALOG[2], LOAD[0])),
]
