"""A tool of one's own, as a gRPC method."""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

messages, services = grpc.protos_and_services("shipping.proto")


class Shipping:
    def Quote(self, request: Any, context: grpc.ServicerContext) -> Any:
        if not 0 < request.grams <= 30_000:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "grams must be from 1 to 30000")
        return messages.QuoteResponse(cents=400 + request.grams // 10)


server = grpc.server(ThreadPoolExecutor())
services.add_ShippingServicer_to_server(Shipping(), server)
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()
