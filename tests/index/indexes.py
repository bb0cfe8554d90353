"""An index in the test's own process, a small static model, and a scripted embedding server."""

import json
import re
import threading
import zlib
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil

from index.client import IndexClient
from index.embedding.backfill import Backfill
from index.indexer.updater import Updater
from index.indexer.workers import Workers
from index.messages import SearchRequest
from index.search.engine import search
from index.search.query import QueryVector
from index.settings import IndexSettings
from index.store.database import Store, totals
from index.team.settings import TeamSettings
from index.tree.changes import Changes
from index.tree.merkle import root_hash

WORKERS = Workers()

# Words of one row mean the same to the small models.
SYNONYMS = [
    ["car", "automobile", "vehicle"],
    ["dog", "puppy", "hound"],
    ["money", "cash", "invoice"],
    ["sky", "cloud", "weather"],
]


def meaning_of(text, dimensions=16):
    vector = np.zeros(dimensions, np.float32)
    for word in re.findall(r"[a-z]+", text.lower()):
        row = next((row for row, words in enumerate(SYNONYMS) if word in words), None)
        vector[4 + zlib.crc32(word.encode()) % (dimensions - 4) if row is None else row] += 0.1 if row is None else 1
    return vector


class CountingEmbedder:
    batch_size = 50

    def __init__(self, name="counting", dimensions=16):
        self.name, self.identity, self.dimensions = name, f"{name}-{dimensions}", dimensions
        self.texts = []

    def embed(self, texts):
        self.texts += texts
        return np.stack([meaning_of(text, self.dimensions) for text in texts])


def build_static_model(folder, dimensions=8):
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = ["[UNK]", *(word for row in SYNONYMS for word in row)]
    tokenizer = Tokenizer(models.WordPiece({word: number for number, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    vectors = np.stack([meaning_of(word, dimensions) for word in words])
    StaticModel(vectors, tokenizer, {"model_type": "model2vec"}, normalize=True).save_pretrained(folder)
    return folder


class Index:
    def __init__(self, root, folder, embedder=None, watcher=None):
        self.root, self.store, self.watcher = root, Store(folder), watcher
        self.updater = Updater(root, self.store, WORKERS)
        self.backfill = embedder and Backfill(root, self.store, embedder)

    def update(self, changes=None, limit=10**6):
        """With no changes given, it looks at every file."""
        self.updater.update(Changes({""}) if changes is None else changes, limit, self.watcher, lambda *_: None)
        while self.backfill:
            self.backfill.adopt_cached()
            if self.totals.vectors == self.totals.fragments:
                break
            assert not self.backfill.embed_batch()[1]
        return self

    def search(self, query, **options):
        embedded = self.backfill and QueryVector(self.backfill.embedder.identity, self.backfill.embed([query])[0])
        return search(self.store, self.root, SearchRequest(query, **options), embedded)[0]

    def found(self, query, **options):
        return [hit.path for hit in self.search(query, **options)]

    def column(self, sql):
        with self.store.reading() as db:
            return [value for (value,) in db.execute(sql)]

    @property
    def paths(self):
        return self.column("SELECT path FROM files ORDER BY path")

    @property
    def totals(self):
        with self.store.reading() as db:
            return totals(db)

    @property
    def root_hash(self):
        with self.store.reading() as db:
            return root_hash(db)


@asynccontextmanager
async def connected(root, **settings):
    settings = IndexSettings(**{"embedder": "none"} | settings)
    client = await IndexClient.start(root, settings, TeamSettings(), asked=True)
    try:
        yield client
    finally:
        await client.aclose()


def indexers(root):
    """The indexers that this process has started for a project."""
    found = []
    for child in psutil.Process().children():
        try:
            found += [child] if child.cmdline()[-2:] == ["index.indexer", str(root)] else []
        except psutil.Error:
            continue
    return found


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def functions(count, word="step"):
    """Python source whose functions are each a fragment."""
    body = "".join(f"    total += {word}_{{0}}_{line} * weight + offset\n" for line in range(11))
    return "\n\n".join(f"def {word}_{n}(total):\n{body.format(n)}    return total\n" for n in range(count))


class EmbeddingServer:
    """Speaks the OpenAI, Voyage and Ollama embedding APIs on loopback. `refuse(texts)` may give an error status."""

    def __init__(self, refuse=lambda texts: None):
        self.requests, self.refuse = [], refuse
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, answer = outer._answer(self.path, body)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def _answer(self, path, body):
        if "input" not in body:
            return 404, {}
        self.requests.append(body)
        if status := self.refuse(body["input"]):
            return status, {"error": {"message": "refused by the script"}}
        dimensions = body.get("dimensions") or body.get("output_dimension") or 16
        vectors = [meaning_of(text, dimensions).tolist() for text in body["input"]]
        if path.endswith("/api/embed"):
            return 200, {"embeddings": vectors, "prompt_eval_count": 1}
        data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return 200, {"object": "list", "model": body["model"], "data": data[::-1], "usage": usage}

    def set_variables(self, monkeypatch):
        for provider in ("OPENAI", "VOYAGE", "OLLAMA"):
            monkeypatch.setenv(f"{provider}_API_BASE", self.url)
            monkeypatch.setenv(f"{provider}_API_KEY", "scripted")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
