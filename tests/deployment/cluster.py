"""Stands in for Kubernetes: runs each rendered Deployment's command, environment and files as processes."""

import os
import re
import secrets
from collections import defaultdict
from contextlib import ExitStack

from chart import of_kind, render
from machine import Api, Program, new_address, run, status_of, wait_until

ROLES = ["edge", "tokens", "tools", "audit"]
USER = "editor@example.com"


class Pod(Program):
    def __init__(self, directory, address, spec, config_maps, secret, rewrite):
        """`rewrite` turns a Service's URL into its pods' URLs."""
        [container] = spec["containers"]
        [mount], [volume] = container["volumeMounts"], spec["volumes"]
        directory.mkdir()
        for source in volume["projected"]["sources"]:
            for name, text in config_maps[source["configMap"]["name"]]["data"].items():
                (directory / name).write_text(text)

        def value_of(variable):
            if "valueFrom" in variable:
                return secret[variable["valueFrom"]["secretKeyRef"]["key"]]
            return rewrite.get(variable["value"], re.sub(r"^0\.0\.0\.0", address, variable["value"]))

        args = [arg.replace(mount["mountPath"], str(directory)) for arg in container["args"]]
        env = {variable["name"]: value_of(variable) for variable in container["env"]}
        super().__init__(directory, [os.environ["DOORWARD_BIN"], *args], env=env)
        self.address = address
        self.readiness = container["readinessProbe"]["httpGet"]["path"]
        self.liveness = container["livenessProbe"]["httpGet"]["path"]

    def is_ready(self):
        assert self.process.poll() is None, (self.directory / "log").read_text()
        return status_of(self.address, self.readiness) == 200

    def wait_until_ready(self):
        wait_until(self.is_ready, f"{self.directory} is ready")

    def exec(self, *args):
        return run(self.command[0], *args, cwd=self.directory, **self.options)


def pods_of(directory, objects, secret, replicas=2):
    """Each role's pods, not started. `secret` has the Secrets' values by key."""
    addresses = {role: [new_address() for _ in range(replicas)] for role in ROLES}
    rewrite = {}
    for name, service in of_kind(objects, "Service").items():
        port = service["spec"]["ports"][0]["port"]
        selected = addresses[service["spec"]["selector"]["app.kubernetes.io/component"]]
        urls = [f"http://{address}:{port}" for address in selected]
        rewrite[f"http://{name}.{service['metadata']['namespace']}.svc:{port}"] = ",".join(urls)
    config_maps, pods = of_kind(objects, "ConfigMap"), {}
    for role in ROLES:
        spec = of_kind(objects, "Deployment")[f"doorward-{role}"]["spec"]["template"]["spec"]
        pods[role] = [
            Pod(directory / f"{role}-{address}", address, spec, config_maps, secret, rewrite)
            for address in addresses[role]
        ]
    return pods


class Cluster(ExitStack):
    """Two replicas of each role in front of an API. `config` continues its `[sources.api]` table."""

    def __init__(self, directory, database_url, config="", **values):
        super().__init__()
        self.api = self.enter_context(Api())
        config = f"""
            limits.mcp = {{ per_minute = 1_000_000, burst = 1_000_000 }}
            [sources.api]
            openapi = "api.yaml"
            base_url = "{self.api.url}"
            {config}
        """
        objects = render(config=config, documents={"api.yaml": Api.DOCUMENT}, **values)
        self.secret = defaultdict(secrets.token_hex, {"database-url": database_url})
        self.pods = pods_of(directory, objects, self.secret)
        self.all_pods = [pod for pods in self.pods.values() for pod in pods]
        self.edges = [pod.address for pod in self.pods["edge"]]
        for pod in self.all_pods:
            self.enter_context(pod)

    def admin(self, *args):
        return self.pods["tokens"][0].exec(*args)

    def ready(self):
        """Waits for every pod, and makes an editor with a token."""
        for pod in self.all_pods:
            pod.wait_until_ready()
        self.admin("user", "add", USER)
        self.token = self.new_token()
        return self

    def new_token(self):
        return self.admin("token", "create", "--user", USER, "--scope", "mcp:write")
