"""Stands in for GitHub's list of pull requests, for docs/guides/large-api.md.

Usage: python3 stand_in.py DOCUMENT PORT

It serves 100 copies of the example in GitHub's OpenAPI document, 30 to a page. Every 25th is a draft.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

DOCUMENT, PORT = json.loads(Path(sys.argv[1]).read_bytes()), int(sys.argv[2])
[EXAMPLE] = DOCUMENT["components"]["examples"]["pull-request-simple-items"]["value"]
PULLS = [EXAMPLE | {"number": number, "draft": number % 25 == 0} for number in range(1, 101)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if not url.path.endswith("/pulls"):
            return self.send_error(404)
        query = dict(parse_qsl(url.query))
        page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
        body = json.dumps(PULLS[(page - 1) * size : page * size]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if page * size < len(PULLS):
            following = urlencode(query | {"page": page + 1})
            self.send_header("Link", f'<http://127.0.0.1:{PORT}{url.path}?{following}>; rel="next"')
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
