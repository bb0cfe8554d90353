"""A server of one era of the protocol. The old kind exits at any first word but `initialize`, as many do."""

import json
import sys

VERSION = "2025-06-18" if sys.argv[1] == "old" else "2026-07-28"
ANSWERS = {
    "tools/list": {"tools": [{"name": "found", "inputSchema": {"type": "object"}}]},
    "initialize": {"protocolVersion": VERSION, "serverInfo": {"name": "strict", "version": "1"}},
    "server/discover": {"supportedVersions": [VERSION]},
}
del ANSWERS["server/discover" if sys.argv[1] == "old" else "initialize"]

for request in map(json.loads, sys.stdin):
    if request["method"] == "server/discover" and sys.argv[1] == "old":
        sys.exit("expected initialize")
    common = {"capabilities": {"tools": {}}, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    known = ANSWERS.get(request["method"])
    answer = {"result": common | known} if known else {"error": {"code": -32601, "message": "No such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
