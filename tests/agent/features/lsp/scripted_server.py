"""A language server with the habits that real ones cannot be made to show on demand. It flags each `BAD`."""

import json
import os
import sys
import time
from pathlib import Path

flags = sys.argv[1:]
CAPABILITIES = {"textDocumentSync": {"save": "saves" in flags and {"includeText": True}}, "diagnosticProvider": False}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    os.write(1, b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


def publish(document, text, version):
    spots = [{"line": row, "character": 0} for row, line in enumerate(text.split("\n")) if "BAD" in line]
    found = [{"range": {"start": spot, "end": spot}, "message": "bad word"} for spot in spots]
    stamp = {} if "unversioned" in flags else {"version": version}
    send(method="textDocument/publishDiagnostics", params={"uri": document["uri"], "diagnostics": found, **stamp})


if "signs" in flags:
    with Path("pids").open("a") as file:
        print(os.getpid(), file=file)
if "broken" in flags:
    sys.exit("error: no such component")
os.write(1, b"Content-Length: 99999999999\r\n\r\n" if "absurd" in flags else b"Welcome!\n")
os.write(1, b"Content-Length: 4\r\n\r\n[1,}")
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    method, params = message.get("method"), message.get("params", {})
    document = params.get("textDocument", {})
    if method == "exit" and "stubborn" not in flags:
        break
    if method and "id" in message:
        send(id=message["id"], result={"capabilities": CAPABILITIES} if method == "initialize" else None)
    elif method == "textDocument/didSave":
        Path("saved").write_text(params["text"])
    elif method == "textDocument/didClose":
        publish(document, "", None)
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        text = params.get("contentChanges", [document])[0]["text"]
        if "CRASH" in text:
            sys.exit("fatal: out of luck")
        if "lagging" in flags:  # a clean word on the version before comes first
            publish(document, "", document["version"] - 1)
        if not Path("hush").exists() and ("unversioned" not in flags or method.endswith("Open") or "BAD" in text):
            publish(document, text, document["version"])
while "stubborn" in flags:
    time.sleep(60)
