"""schemathesis against the admin API, on both databases."""

import os
import secrets
import subprocess

import pytest

from machine import Api, Program, new_address, run, status_of, wait_until

EXAMPLES = os.environ.get("DOORWARD_SCHEMATHESIS_EXAMPLES", "50")
CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_request_gets_a_server_error_or_an_undocumented_reply(tmp_path, request, database):
    address, doorward = new_address(), os.environ["DOORWARD_BIN"]
    config = f'server.listen = "{address}:8080"\n'
    config += 'sources.api = { openapi = "api.yaml", base_url = "http://127.0.0.1:1" }\n'
    if database == "postgres":
        url = request.getfixturevalue("postgres").url
        config += f'database.url = "{url}"\nsecrets.key = "{secrets.token_hex()}"'
    (tmp_path / "doorward.toml").write_text(config)
    (tmp_path / "api.yaml").write_text(Api.DOCUMENT)
    run(doorward, "user", "add", "operator@example.com", "--operator", cwd=tmp_path)
    token = run(doorward, "token", "create", "--user=operator@example.com", "--scope=admin", cwd=tmp_path)

    with Program(tmp_path, [doorward, "serve"]):
        wait_until(lambda: status_of(address, "/readyz") == 200, "the server is ready")
        command = ["schemathesis", "run", f"http://{address}:8080/admin/api/openapi.json", "--seed=1"]
        command += [
            f"--header=Authorization: Bearer {token}",
            f"--checks={CHECKS}",
            f"--max-examples={EXAMPLES}",
        ]
        # Ids from replies would let it revoke its own token, and a new key takes a second each time.
        command += ["--phases=coverage,fuzzing", "--exclude-operation-id=add_key"]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"NO_PROXY": address})
        assert result.returncode == 0
