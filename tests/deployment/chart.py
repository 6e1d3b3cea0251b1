"""Renders the Helm chart."""

import json
import subprocess
from pathlib import Path

import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm/doorward"
NAMESPACE = "doorward"
REQUIRED = {
    "image": {"repository": "registry.example.com/doorward"},
    "publicUrl": "https://mcp.example.com",
    "config": 'sources.api.openapi = "api.yaml"',
}


def helm_template(values):
    command = ["helm", "template", "doorward", CHART, "--namespace", NAMESPACE, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), text=True, capture_output=True)


def render(**values):
    result = helm_template(REQUIRED | values)
    assert result.returncode == 0, result.stderr
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def of_kind(objects, kind):
    return {it["metadata"]["name"]: it for it in objects if it["kind"] == kind}
