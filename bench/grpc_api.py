"""The API as a gRPC server: nginx over HTTP/2, with the same customer as its fixed reply."""

import sys
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.json_format import ParseDict

from api import CUSTOMER, start_nginx
from processes import Sandbox

PROTO = Path(__file__).with_name("customers.proto")


def start(sandbox: Sandbox) -> str:
    """Returns the source's table."""
    sys.path.append(str(PROTO.parent))
    messages: Any = grpc.protos(PROTO.name)
    reply = ParseDict(CUSTOMER, messages.Customer()).SerializeToString()
    (sandbox.directory / "customer.bin").write_bytes(b"\0" + len(reply).to_bytes(4) + reply)
    # nginx refuses to answer a POST with a file, unless that is its error page.
    locations = """
        root .; default_type application/grpc; add_trailer grpc-status 0;
        location / { error_page 405 =200 /customer.bin; return 405; }
        location = /customer.bin { }
    """
    url, _ = start_nginx(sandbox, locations, listen_options="http2")
    return f'{{ grpc = "{url}", protos = ["{PROTO}"] }}'
