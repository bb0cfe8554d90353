"""A scripted model on loopback, which speaks the OpenAI, Anthropic and Ollama wire formats.

    with ModelServer(Reply(calls=[("grep", {"pattern": "x"})]), Reply("Done.")) as server:
        run_wterm("ask", "hi", cwd=project, env=os.environ | server.env())

A reply may also be a function of the request, or a plain string. `server.script` can be added to at any time.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODELS = {"openai": "openai/gpt-4o", "anthropic": "anthropic/claude-sonnet-4-5", "ollama": "ollama/scripted"}
_ids = itertools.count(1)


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments that are a string are sent as they are
    thinking: str = ""
    status: int = 200  # for any other, `text` is the error's message
    headers: dict = field(default_factory=dict)
    ending: str = "whole"  # or "length", "eof" (ends with no finish), "cut" (the connection breaks), "hold"
    release: threading.Event = field(default_factory=threading.Event)  # lets a held reply finish
    deltas: list | None = None  # OpenAI deltas, in place of those made from the fields above
    input_tokens: int = 100

    def encoded_calls(self):
        return [(name, it if isinstance(it, str) else json.dumps(it)) for name, it in self.calls]


class Request(dict):
    """A request's body."""

    @property
    def text(self):
        return json.dumps(self, ensure_ascii=False)

    @property
    def results(self):
        """The text of each tool result, oldest first."""
        found = []
        for message in self["messages"]:
            parts = message.get("content") if isinstance(message.get("content"), list) else []
            found += [message["content"]] if message["role"] == "tool" else []
            found += [part["content"] for part in parts if part["type"] == "tool_result"]
        return [it if isinstance(it, str) else "".join(part.get("text", "") for part in it) for it in found]


def _pieces(text, size=12):
    return [text[at : at + size] for at in range(0, len(text), size)]


def _openai(reply):
    def chunk(delta, finish=None, **more):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}] if delta is not None else []
        body = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "gpt-4o", "choices": choices}
        return f"data: {json.dumps(body | more)}\n\n"

    deltas = [{"role": "assistant"}, *({"reasoning_content": piece} for piece in _pieces(reply.thinking))]
    deltas += [{"content": piece} for piece in _pieces(reply.text)]
    for index, (name, arguments) in enumerate(reply.encoded_calls()):
        head = {"index": index, "id": f"call_{next(_ids)}", "type": "function", "function": {"name": name}}
        rest = [{"index": index, "function": {"arguments": piece}} for piece in _pieces(arguments, 40)]
        deltas += [{"tool_calls": [piece]} for piece in (head, *rest)]
    finish = "length" if reply.ending == "length" else "tool_calls" if reply.calls or reply.deltas else "stop"
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 20, "total_tokens": reply.input_tokens + 20}
    return map(chunk, reply.deltas or deltas), [chunk({}, finish), chunk(None, usage=usage), "data: [DONE]\n\n"]


def _anthropic(reply):
    def event(kind, **body):
        return f"event: {kind}\ndata: {json.dumps({'type': kind} | body)}\n\n"

    blocks = []
    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(reply.thinking)]
        blocks.append(
            ({"type": "thinking", "thinking": ""}, [*deltas, {"type": "signature_delta", "signature": "SIGNED"}])
        )
    if reply.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": it} for it in _pieces(reply.text)])
        )
    for name, arguments in reply.encoded_calls():
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(arguments, 40)]
        blocks.append(({"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}, deltas))
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    body = [
        event(
            "message_start", message={"id": "m", "role": "assistant", "model": "claude", "content": [], "usage": usage}
        )
    ]
    for index, (block, deltas) in enumerate(blocks):
        body.append(event("content_block_start", index=index, content_block=block))
        body += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        body.append(event("content_block_stop", index=index))
    finish = "max_tokens" if reply.ending == "length" else "tool_use" if reply.calls else "end_turn"
    return body, [
        event("message_delta", delta={"stop_reason": finish}, usage={"output_tokens": 20}),
        event("message_stop"),
    ]


def _ollama(reply):
    def line(done=False, **message):
        more = {"done_reason": "stop", "prompt_eval_count": reply.input_tokens, "eval_count": 20} if done else {}
        message = {"role": "assistant", "content": ""} | message
        return json.dumps({"model": "scripted", "message": message, "done": done} | more) + "\n"

    body = [line(content=piece) for piece in _pieces(reply.text)]
    body += [line(tool_calls=[{"function": {"name": name, "arguments": it}}]) for name, it in reply.calls]
    return body, [line(done=True)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._json(200, {"data": [{"id": "scripted"}], "models": [{"name": "scripted", "model": "scripted"}]})

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path.endswith("/api/show"):
            return self._json(200, {"model_info": {"llama.context_length": 8192}, "capabilities": ["tools"]})
        request.headers = self.headers
        reply = self.server.next_reply(request)
        if reply.status != 200:
            error = {"type": "error", "error": {"type": "api_error", "message": reply.text or "scripted failure"}}
            return self._json(reply.status, error, reply.headers)
        wire = _anthropic if "/messages" in self.path else _ollama if "/api/chat" in self.path else _openai
        return self._stream(reply, *wire(reply))

    def _stream(self, reply, body, finish):
        self.close_connection = True
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", "Connection": "close"})
        try:
            self._chunks(body)
            while reply.ending == "hold" and not reply.release.wait(0.05):
                if self.server.stopping:
                    return
            if reply.ending != "cut":
                self._chunks([*(() if reply.ending == "eof" else finish), ""])
        except OSError:  # the client has left
            pass

    def _chunks(self, texts):
        for data in map(str.encode, texts):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self._head(status, {"Content-Type": "application/json", "Content-Length": str(len(data))} | (headers or {}))
        self.wfile.write(data)


class ModelServer(ThreadingHTTPServer):
    def __init__(self, *script, otherwise=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.stopping = list(script), [], False
        self.otherwise = otherwise or Reply("The script has no more replies.", status=400)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.shutdown()
        self.server_close()

    def next_reply(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self.script.pop(0) if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    def env(self, provider="openai"):
        """The variables that point wterm, and every provider, at this server."""
        return {
            "WTERM_MODEL": MODELS[provider],
            "OPENAI_API_BASE": f"{self.url}/v1",
            "OPENAI_API_KEY": "scripted-key",
            "ANTHROPIC_API_BASE": self.url,
            "ANTHROPIC_API_KEY": "scripted-key",
            "OLLAMA_API_BASE": self.url,
        }
