"""Takes webhooks at ADDRESS:8080, and keeps those that the reference library verifies with SECRET."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError

_, ADDRESS, SECRET = sys.argv
RECEIVED = Path("received.jsonl")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            return
        try:
            Webhook(SECRET).verify(body, dict(self.headers))
        except WebhookVerificationError:
            print("not verified", flush=True)
            return self.send_error(400)
        with RECEIVED.open("ab", buffering=0) as file:
            file.write(body + b"\n")
        self.send_response(204)
        self.end_headers()


RECEIVED.touch()
HTTPServer((ADDRESS, 8080), Handler).serve_forever()
