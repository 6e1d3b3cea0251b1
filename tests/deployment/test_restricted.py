"""Scripts under the restrictions of the chart's pods, and on a kernel without Landlock."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from cluster import USER
from machine import PATIENCE, Api, Program, new_address, run, status_of, wait_until
from traffic import Client

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set up the restrictions")
RESTRICTED = ["unshare", "--mount", sys.executable, Path(__file__).with_name("restricted.py")]


@contextmanager
def pod(database_url, *flags):
    """Gives a client, and what `doctor` says there."""
    with TemporaryDirectory() as folder, Api() as api:
        directory, address = Path(folder), new_address()
        directory.chmod(0o755)
        (directory / "api.yaml").write_text(Api.DOCUMENT)
        (directory / "doorward.toml").write_text(f"""
            server = {{ listen = "{address}:8080" }}
            surface.mode = "search"
            script_limits.cpu_time = "500ms"
            sources.api = {{ openapi = "api.yaml", base_url = "{api.url}" }}
        """)
        doorward = [*RESTRICTED, *flags, shutil.copy(os.environ["DOORWARD_BIN"], directory)]
        env = {
            "PATH": os.environ["PATH"],
            "DOORWARD_DATABASE__URL": database_url,
            "DOORWARD_SECRETS__KEY": secrets.token_hex(),
            "HTTPS_PROXY": "http://127.0.0.1:0",
        }
        here = {"cwd": directory, "env": env}
        run(*doorward, "user", "add", USER, **here)
        token = run(*doorward, "token", "create", "--user", USER, "--scope", "mcp:write", **here)
        with Program(directory, [*doorward, "serve"], env=env):
            wait_until(lambda: status_of(address, "/readyz") == 200, "the pod is ready")
            doctor = subprocess.run([*doorward, "doctor"], capture_output=True, timeout=PATIENCE, **here)
            yield Client([address], token), doctor.stdout.decode()


def script(client, code):
    return client.send("tools/call", {"name": "run_script", "arguments": {"code": code}}).text


def test_the_restrictions_hold():
    status = run(*RESTRICTED, "cat", "/proc/self/status")
    for line in ["Uid:\t65532", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]:
        assert line in status
    for command, error in [("unshare --user true", "not permitted"), ("mktemp -p /tmp", "Read-only")]:
        assert error in subprocess.run([*RESTRICTED, *command.split()], capture_output=True, text=True).stderr


def test_scripts_run_and_are_limited_in_a_restricted_pod(postgres):
    with pod(postgres.url) as (client, doctor):
        assert "they run in confined workers" in doctor
        assert "CPU time" in script(client, "for (;;) {}")
        assert '"text":"42"' in script(client, "return (await tools.put_thing({ id: '7' })).thing * 6")


def test_without_landlock_scripts_are_off_and_doctor_says_why(postgres):
    with pod(postgres.url, "--without-landlock") as (client, doctor):
        assert "they are off: Landlock is not available" in doctor
        listed = client.send("tools/list", {}).text
        assert "search_tools" in listed
        assert "run_script" not in listed
        assert "run_read_script" not in listed
        assert "Unknown tool" in script(client, "return 1")
        assert client.call("get_thing", "a").has_data
