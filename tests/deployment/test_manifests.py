"""The chart before a real API server, and the Compose file before Compose. No container is run."""

import base64
import json
import os
import re
import secrets
import subprocess
from contextlib import ExitStack

import httpx2
import pytest

from chart import DEPLOY, NAMESPACE, REQUIRED, helm_template, of_kind, render
from cluster import pods_of
from machine import PATIENCE, Program, new_address, run, wait_until
from reader import ROOT, Reader

EVERYTHING = {
    "image": {"repository": "registry.example.com/doorward", "tag": "1", "pullSecrets": ["registry"]},
    "documents": {"api.yaml": "openapi: 3.1.0\n"},
    "callers": {
        "reporting": {
            "token": {"name": "reporting", "key": "token"},
            "methods": {"audit": ["AuditService/Query"]},
            "from": [{"namespaceSelector": {"matchLabels": {"team": "reporting"}}}],
        }
    },
    "defaults": {"env": [{"name": "RUST_LOG", "value": "info"}], "podAnnotations": {"team": "api"}},
    "roles": {
        "audit": {"autoscaling": {"enabled": False}, "replicas": 3, "nodeSelector": {"disk": "ssd"}},
        "tools": {
            "env": [{"name": "API_TOKEN", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}}],
            "volumes": [{"name": "ca", "secret": {"secretName": "ca"}}],
            "volumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
        },
    },
    "ingress": {"className": "nginx", "tlsSecret": "tls", "annotations": {"team": "api"}},
    "networkPolicy": {"edgeFrom": [{"namespaceSelector": {}}]},
}
OWN_TLS = {"tls": {"secret": "tls"}, "grpcTls": {"secret": "grpc"}, "ingress": {"enabled": False}}
LEAST = {name: {"enabled": False} for name in ["ingress", "metrics", "networkPolicy"]}


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    """The path of a file that leads to a new API server."""
    directory, address, token = tmp_path_factory.mktemp("kubernetes"), new_address(), secrets.token_hex()
    (directory / "tokens.csv").write_text(f"{token},admin,1,system:masters")
    run("openssl", "genrsa", "-out", "accounts.key", cwd=directory)
    store, peers = f"http://{address}:2379", f"http://{address}:2380"
    etcd = ["etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    etcd += [f"--initial-cluster=default={peers}"]
    server = ["kube-apiserver", f"--etcd-servers={store}", "--cert-dir=.", "--token-auth-file=tokens.csv"]
    server += [
        f"--bind-address={address}",
        f"--advertise-address={address}",
        "--endpoint-reconciler-type=none",
    ]
    server += ["--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"]
    server += ["--service-account-issuer=https://example.com", "--service-cluster-ip-range=10.0.0.0/24"]

    cluster = {"server": f"https://{address}:6443", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    path = directory / "kubeconfig"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))
    path.chmod(0o600)
    with Program(directory, etcd), Program(directory, server):
        wait_until(lambda: kubectl(path, "get", "--raw=/readyz").returncode == 0, "the API server is ready")
        yield path


def kubectl(kubeconfig, *args, **options):
    env = {"PATH": os.environ["PATH"], "HOME": str(kubeconfig.parent), "KUBECONFIG": str(kubeconfig)}
    return subprocess.run(["kubectl", *args], env=env, text=True, capture_output=True, **options)


@pytest.fixture(scope="module")
def dry_run(kubeconfig):
    def apply(objects, *flags):
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        flags = ["--validate=strict", "--warnings-as-errors", *flags]
        return kubectl(kubeconfig, "apply", "-f", "-", *flags, input=listing)

    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ["enforce", "warn"]}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}}
    assert apply([namespace]).returncode == 0
    return lambda objects: apply(objects, "--dry-run=server")


def test_the_guide_installs_a_chart_whose_pods_serve_the_locked_tools(kubeconfig, postgres, tmp_path):
    page = "docs/guides/kubernetes.md"
    env = {"KUBECONFIG": str(kubeconfig), "DATABASE_URL": postgres.url, "API_TOKEN": secrets.token_hex()}
    with Reader(tmp_path, env) as reader:
        reader.follow(page)

    # No node runs the pods, so they run here, from what the API server now holds.
    kinds = "deployments,services,configmaps,secrets"
    objects = json.loads(kubectl(kubeconfig, "-n", "mcp", "get", kinds, "-o", "json").stdout)["items"]
    data = [it["data"] for it in of_kind(objects, "Secret").values() if it["type"] == "Opaque"]
    secret = {key: base64.b64decode(value).decode() for it in data for key, value in it.items()}
    pods = {role: pod for role, [pod] in pods_of(tmp_path, objects, secret, replicas=1).items()}
    with ExitStack() as stack:
        for pod in [stack.enter_context(pod) for pod in pods.values()]:
            pod.wait_until_ready()
        role, invite = re.search(
            r"deploy/doorward-(\w+) -- doorward (user .*)", (ROOT / page).read_text()
        ).groups()
        assert pods[role].exec(*invite.split()).startswith("https://mcp.example.com/sign-in/link?code=")
        token = pods[role].exec("token", "create", "--user", "you@example.com", "--scope", "mcp:write")
        listing = httpx2.post(
            f"http://{pods['edge'].address}:8080/mcp",
            headers={"authorization": f"Bearer {token}"},
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
            timeout=PATIENCE,
            trust_env=False,
        )
        assert "save_document" in [tool["name"] for tool in listing.json()["result"]["tools"]]


@pytest.mark.parametrize(
    "values", [{}, EVERYTHING, LEAST, OWN_TLS], ids=["defaults", "everything", "least", "tls"]
)
def test_the_chart_passes_a_strict_dry_run_at_the_restricted_level(dry_run, values):
    result = dry_run(render(**values))
    assert result.returncode == 0, result.stderr


def test_the_dry_run_would_refuse_a_pod_that_may_gain_privileges(dry_run):
    edge = of_kind(render(), "Deployment")["doorward-edge"]
    del edge["spec"]["template"]["spec"]["containers"][0]["securityContext"]
    result = dry_run([edge])
    assert result.returncode != 0
    assert "restricted" in result.stderr


def test_each_role_gets_only_its_own_secrets():
    def keys(deployment):
        env = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
        return {variable["valueFrom"]["secretKeyRef"]["key"] for variable in env if "valueFrom" in variable}

    roles = {name: keys(deployment) for name, deployment in of_kind(render(), "Deployment").items()}
    assert roles["doorward-edge"] == {"edge-token"}
    assert [name for name in roles if "key" in roles[name]] == ["doorward-tokens"]
    assert "audit-token" not in roles["doorward-tools"]


def test_every_role_gets_the_files_that_the_configuration_may_name():
    for deployment in of_kind(render(documents={"team.toml": ""}), "Deployment").values():
        sources = deployment["spec"]["template"]["spec"]["volumes"][0]["projected"]["sources"]
        assert {"configMap": {"name": "doorward-documents"}} in sources


def test_under_a_path_the_ingress_leaves_the_rest_of_the_host_alone():
    def paths(url):
        [rule] = of_kind(render(publicUrl=url), "Ingress")["doorward-edge"]["spec"]["rules"]
        return {path["path"] for path in rule["http"]["paths"]}

    assert paths("https://mcp.example.com") == paths("https://mcp.example.com/") == {"/"}
    assert paths("https://app.example.com/agents/") == {
        "/agents",
        "/.well-known/oauth-authorization-server/agents",
        "/.well-known/oauth-protected-resource/agents",
    }


def test_an_edge_that_ends_tls_alone_has_the_certificate_and_believes_no_proxy():
    objects = render(**OWN_TLS)
    for name, deployment in of_kind(objects, "Deployment").items():
        pod, is_edge = deployment["spec"]["template"]["spec"], name == "doorward-edge"
        [container] = pod["containers"]
        env = {variable["name"]: variable.get("value") for variable in container["env"]}
        mounted = {it["secret"]["secretName"] for it in pod["volumes"] if "secret" in it}
        assert mounted == ({"tls", "grpc"} if is_edge else {"grpc"})
        assert container["readinessProbe"]["httpGet"]["scheme"] == ("HTTPS" if is_edge else "HTTP")
        assert env.get("DOORWARD_LIMITS__TRUSTED_PROXIES", "[]") == "[]"
        assert env.get("DOORWARD_GRPC__TOKENS", "https://").startswith("https://")
    assert of_kind(objects, "Service")["doorward-edge"]["spec"]["ports"][0]["port"] == 443


def test_autoscaling_can_be_turned_off_for_one_role():
    objects = render(**EVERYTHING)
    assert of_kind(objects, "Deployment")["doorward-audit"]["spec"]["replicas"] == 3
    assert set(of_kind(objects, "HorizontalPodAutoscaler")) == {
        "doorward-edge",
        "doorward-tokens",
        "doorward-tools",
    }


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"publicUrl": "http://mcp.example.com"}, "publicUrl"),
        ({"config": ""}, "config"),
        ({"tls": {"secret": "tls"}}, "ingress.enabled"),
        ({"roles": {"edge": {"replica": 3}}}, "replica"),
        (
            {"callers": {"other": {"token": {"name": "a", "key": "b"}, "methods": {"tools": ["*"]}}}},
            "other.from",
        ),
    ],
)
def test_a_mistake_in_the_values_is_named(values, named):
    result = helm_template(REQUIRED | values)
    assert result.returncode != 0
    assert named in result.stderr


def test_compose_accepts_its_file_and_insists_on_secrets():
    command = [
        "docker-compose",
        "--file",
        DEPLOY / "compose/compose.yaml",
        "--env-file",
        os.devnull,
        "config",
    ]
    env = {"PATH": os.environ["PATH"], "POSTGRES_PASSWORD": "p"}
    assert subprocess.run(command, env=env, capture_output=True).returncode != 0
    env |= {"DOORWARD_KEY": "k"}
    assert "jaeger" in run(*command, env=env)

    command[3:3] = ["--file", DEPLOY / "compose/compose.tls.yaml"]
    env |= {"DOORWARD_DOMAIN": "mcp.example.com", "DOORWARD_CONTACT": "a@example.com", "DOORWARD_DIR": "/srv"}
    service = json.loads(run(*command, "--format=json", env=env))["services"]["doorward"]
    assert [port["published"] for port in service["ports"]] == ["443"]
    assert service["environment"]["DOORWARD_SERVER__PUBLIC_URL"] == "https://mcp.example.com"
