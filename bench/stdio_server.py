"""A cheap MCP server on standard input and output. Its argument is its results, by method."""

import json
import os
import re
import sys

RESULTS = {method.encode(): json.dumps(result).encode() for method, result in json.loads(sys.argv[1]).items()}
REQUEST = re.compile(rb'"id":(\d+),"method":"([^"]+)"')

unread = b""
while chunk := os.read(0, 1 << 16):
    lines, _, unread = (unread + chunk).rpartition(b"\n")
    for request_id, method in REQUEST.findall(lines):
        sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%s,"result":%s}\n' % (request_id, RESULTS[method]))
    sys.stdout.buffer.flush()
