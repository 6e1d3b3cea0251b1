"""schemathesis against the admin API, on both databases."""

import os
import secrets
import subprocess

import pytest

from machine import Api, Program, new_address, run, status_of, wait_until

EXAMPLES = os.environ.get("DOORWARD_SCHEMATHESIS_EXAMPLES", "50")
LOCK_OUT = ["revoke_personal_token", "update_person", "remove_person", "update_workspace", "apply_directory"]
"""With ids from other replies these can stop the token, after which every answer would be 401."""
CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_request_gets_a_server_error_or_an_undocumented_reply(tmp_path, request, database):
    address, doorward = new_address(), os.environ["DOORWARD_BIN"]
    url = f"http://{address}:8080"
    config = f'server.listen = "{address}:8080"\n'
    config += 'sources.api = { openapi = "api.yaml", base_url = "http://127.0.0.1:1" }\n'
    if database == "postgres":
        postgres = request.getfixturevalue("postgres")
        config += f'database.url = "{postgres.url}"\nsecrets.key = "{secrets.token_hex()}"'
    (tmp_path / "doorward.toml").write_text(config)
    (tmp_path / "api.yaml").write_text(Api.DOCUMENT)

    def admin(*args):
        return run(doorward, *args, cwd=tmp_path)

    def fuzz(name, selection):
        """Returns whether its token still works."""
        admin("workspace", "add", name)
        admin("user", "add", f"{name}@example.com", "--operator", "--workspace", name)
        token = admin("token", "create", f"--user={name}@example.com", "--scope=admin")
        env = os.environ | {"NO_PROXY": address, "DOORWARD_ADMIN_TOKEN": token}
        command = ["schemathesis", "run", f"{url}/admin/api/openapi.json", "--seed=1", f"--checks={CHECKS}"]
        command += [f"--header=Authorization: Bearer {token}", f"--max-examples={EXAMPLES}"]
        subprocess.run([*command, "--phases=coverage,fuzzing", *selection], cwd=tmp_path, env=env, check=True)
        probe = subprocess.run([doorward, "key", "list", "--server", url], env=env, capture_output=True)
        return probe.returncode == 0

    with Program(tmp_path, [doorward, "serve"]):
        wait_until(lambda: status_of(address, "/readyz") == 200, "the server is ready")
        # A new key takes a second each time.
        assert fuzz("most", [f"--exclude-operation-id={name}" for name in [*LOCK_OUT, "rotate_key"]])
        for name in LOCK_OUT:
            fuzz(name, [f"--include-operation-id={name}"])
