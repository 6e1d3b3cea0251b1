"""The example in docs/grpc.md, as it stands."""

import os
import re
import subprocess
import tomllib

from chart import DEPLOY
from cluster import Cluster
from machine import run

PAGE = (DEPLOY.parent / "docs/grpc.md").read_text()


def test_the_documented_commands_resolve_a_token_run_a_tool_and_find_its_record(tmp_path, postgres):
    caller = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])["grpc"]["callers"][
        "reporting"
    ]
    reporting = {
        "token": {"name": "reporting", "key": "reporting-token"},
        "methods": dict.fromkeys(["tokens", "tools", "audit"], caller["methods"]),
        "from": [{"podSelector": {}}],
    }
    with Cluster(tmp_path, postgres.url, callers={"reporting": reporting}) as cluster:
        env = {role.upper(): f"{pods[0].address}:50051" for role, pods in cluster.ready().pods.items()}
        env |= {"PATH": os.environ["PATH"], "TOKEN": cluster.token}
        env |= {"REPORTING_TOKEN": cluster.secret["reporting-token"]}
        script = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1]
        assert run("bash", "-euo", "pipefail", "-c", script, env=env).split() == [
            '{"thing":"42"}',
            "OUTCOME_OK",
        ]

        grpcurl = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {env['REPORTING_TOKEN']}"]
        assert run(*grpcurl, env["TOOLS"], "list").split() == [
            *(
                f"doorward.tools.v1.{name}Service"
                for name in ["Ability", "Approval", "Catalog", "Source", "Tool"]
            ),
            "grpc.health.v1.Health",
        ]
        assert '"SERVING"' in run(*grpcurl, env["TOOLS"], "grpc.health.v1.Health/Check")
        stranger = subprocess.run(
            ["grpcurl", "-plaintext", env["TOOLS"], "list"], text=True, capture_output=True
        )
        assert "Unauthenticated" in stranger.stderr
