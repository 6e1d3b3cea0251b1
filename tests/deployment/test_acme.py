"""The chart's roles get a certificate from Pebble, Let's Encrypt's test authority, and renew it."""

import json
import ssl
from contextlib import ExitStack, suppress
from http.client import HTTPSConnection
from socket import create_connection
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from cluster import Cluster
from machine import Program, listens, new_address, run, wait_until

DOMAIN = "mcp.example.com"
VALIDITY_SECONDS = 30


def start_pebble(stack, directory, address):
    names = ["-subj", "/CN=pebble", "-addext", f"subjectAltName=IP:{address}"]
    leaf = ["-addext", "basicConstraints=critical,CA:FALSE", "-keyout", "pebble.key", "-out", "pebble.pem"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *leaf, cwd=directory)
    settings = {
        "listenAddress": f"{address}:14000",
        "managementListenAddress": f"{address}:15000",
        "certificate": "pebble.pem",
        "privateKey": "pebble.key",
        "tlsPort": 8080,
        "certificateValidityPeriod": VALIDITY_SECONDS,
    }
    (directory / "pebble.json").write_text(json.dumps({"pebble": settings}))
    command = ["env", "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0", "pebble"]
    stack.enter_context(Program(directory, [*command, "-config=pebble.json", f"-dnsserver={address}:8053"]))
    wait_until(lambda: listens(address, 15000), "Pebble listens")
    https = HTTPSHandler(context=ssl.create_default_context(cafile=directory / "pebble.pem"))
    with build_opener(ProxyHandler({}), https).open(f"https://{address}:15000/roots/0") as root:
        return ssl.create_default_context(cadata=root.read().decode())


def serial_number(edge, trust):
    """Of a certificate that is trusted for the domain, from an edge that is ready."""
    with suppress(OSError), trust.wrap_socket(create_connection((edge, 8080)), server_hostname=DOMAIN) as tls:
        connection, serial = HTTPSConnection(DOMAIN), tls.getpeercert()["serialNumber"]
        connection.sock = tls
        connection.request("GET", "/readyz")
        return serial if connection.getresponse().status == 200 else None


def test_edges_share_one_certificate_and_any_of_them_answers_the_challenge(tmp_path, postgres):
    address = new_address()
    with ExitStack() as stack:
        trust = start_pebble(stack, tmp_path, address)
        cluster = Cluster(
            tmp_path,
            postgres.url,
            f'[outbound]\nca_file = "{tmp_path}/pebble.pem"',
            tls={"acme": {"contact": "ops@example.com", "directory": f"https://{address}:14000/dir"}},
            ingress={"enabled": False},
        )
        stack.enter_context(cluster)

        def resolving_to(edge):
            off = ["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="]
            ports = [f"-dns01={address}:8053", f"-management={address}:8055"]
            return Program(tmp_path, ["pebble-challtestsrv", *off, *ports, f"-defaultIPv4={edge}"])

        serials = set()

        def all_serve_a_new_one():
            served = {serial_number(edge, trust) for edge in cluster.edges}
            is_new = len(served) == 1 and not served & {None, *serials}
            serials.update(served if is_new else [])
            return is_new

        for edge, orderer in zip(cluster.edges, cluster.pods["tokens"], strict=True):
            with resolving_to(edge):
                wait_until(all_serve_a_new_one, "both edges serve a new certificate")
            orderer.stop()
