"""A debug adapter with no optional capability. It fails every launch, in the protocol's structured way."""

import json
import os
import sys


def send(**message):
    body = json.dumps({"seq": 1, **message}).encode()
    os.write(1, b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


def answer(request, **fields):
    send(type="response", request_seq=request["seq"], command=request["command"], **fields)


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    request = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    if request["command"] == "launch":
        error = {"id": 1, "format": "No runtime for {what}", "variables": {"what": "Lua"}}
        answer(request, success=False, message="failed", body={"error": error})
    elif request["command"] != "configurationDone":  # which it did not offer
        answer(request, success=True)
    if request["command"] == "initialize":
        send(type="event", event="initialized")
