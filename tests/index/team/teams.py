"""Servers on loopback, a PostgreSQL cluster of our own, and checkouts that live in memory."""

import os
import pwd
import secrets
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import numpy as np
import uvicorn

from index.team.connection import TeamConnection
from index.team.keys import TeamKeys
from index.team.replica import Replica
from index.team.server import members
from index.team.server.routes import create_app
from tests.support.basics import WTERM

KEY = "a long secret that the team shares"
KEYS = TeamKeys(KEY)


@contextmanager
def postgres_cluster():
    """Gives its URL. PostgreSQL refuses to run as root, so root runs it as `nobody`."""
    folder = Path(tempfile.mkdtemp(prefix="wterm-postgres-", dir="/tmp"))
    options = {"cwd": folder, "stdout": subprocess.DEVNULL}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    password = secrets.token_hex(8)
    (folder / "password").write_text(password)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
    control = [shutil.which("pg_ctl"), "-D", "data", "-w"]
    try:
        made = [
            "-D",
            "data",
            "-U",
            "wterm",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run([shutil.which("initdb"), *made], check=True, **options)
        subprocess.run([*control, "-l", "log", "-o", settings, "start"], check=True, **options)
        yield f"postgresql://wterm:{password}@127.0.0.1:{port}/postgres"
    finally:
        subprocess.run([*control, "-m", "immediate", "stop"], **options)
        shutil.rmtree(folder)


@contextmanager
def serving(database, rate=10**6):
    """The real application in a thread. Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        config = uvicorn.Config(create_app(database, rate, 30), log_config=None, ws="none", lifespan="off")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def server_process(data, *options):
    """`wterm team serve`. Gives the process and its URL."""
    argv = [WTERM, "team", "serve", "--data", str(data), "--port", "0", *map(str, options)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


class Relay(socketserver.ThreadingTCPServer):
    """Stands between a client and a server, and keeps every byte that passes."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.url, self.passed = f"http://127.0.0.1:{self.server_address[1]}", bytearray()
        self._target = ("127.0.0.1", int(url.rpartition(":")[2]))
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, client, address):
        def pump(source, sink):
            with suppress(OSError):
                while chunk := source.recv(2**16):
                    self.passed += chunk
                    sink.sendall(chunk)
                sink.shutdown(socket.SHUT_WR)

        with socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=pump, args=(client, server), daemon=True).start()
            pump(server, client)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def digest(data):
    return sha256(data).digest()


def vector_of(fragment_hash, dimensions=8):
    numbers = np.resize(np.frombuffer(fragment_hash, np.int8), dimensions).astype(np.float32) + 0.5
    return (numbers / np.linalg.norm(numbers)).astype("<f2").tobytes()


class Checkout:
    """Each line of a file is a fragment."""

    embedder_id, fragment_format = "hashing", 1

    def __init__(self, files, dimensions=8):
        self.texts, self.dimensions, self.cache = dict(files), dimensions, {}

    def files(self):
        return [(path, digest(b"node" + text), digest(text)) for path, text in self.texts.items()]

    def content(self, path):
        return self.texts.get(path)

    def fragment_hashes(self, path, file_hash=None):
        return [digest(line) for line in self.texts[path].splitlines()]

    def unembedded_paths(self):
        return [path for path in self.texts if any(one not in self.cache for one in self.fragment_hashes(path))]

    def vectors(self, path):
        return {one: self.cache[one] for one in self.fragment_hashes(path) if one in self.cache}

    def add_vectors(self, found):
        self.cache |= found

    def embed(self):
        """Gives how many fragments that took."""
        missing = {one for path in self.texts for one in self.fragment_hashes(path)} - self.cache.keys()
        self.cache |= {one: vector_of(one, self.dimensions) for one in missing}
        return len(missing)


def sources(numbers, lines=2):
    return {f"src/{n}.py": "\n".join(f"file {n} line {line}" for line in range(lines)).encode() for n in numbers}


class Client:
    def __init__(self, url, token, checkout, keys=KEYS, name=None):
        self.checkout, self.token, self.name = checkout, token, name or secrets.token_hex(32)
        self.connection = TeamConnection(url, token)
        self.replica = Replica(checkout, keys, self.connection, self.name)

    def sync(self):
        """As the indexer does it. Gives how many fragments it had to embed."""
        self.replica.borrow()
        embedded = self.checkout.embed()
        self.replica.publish()
        return embedded

    def call(self, verb, message, reply):
        return self.connection.call(f"indexes/{self.name}/{verb}", message, reply)


class Site:
    """A server, and a look into its database."""

    def __init__(self, database, url):
        self.database, self.url = database, url
        self._tokens = {}

    def token(self, name, team="red"):
        if (team, name) not in self._tokens:
            with self.database.transaction() as sql:
                self._tokens[team, name] = members.issue_token(sql, team, name)
        return self._tokens[team, name]

    def client(self, member, files, team="red", dimensions=8, url=None, **options):
        return Client(url or self.url, self.token(member, team), Checkout(files, dimensions), **options)

    def rows(self, statement, *parameters):
        with self.database.transaction() as sql:
            return sql.run(statement, *parameters)

    def count(self, table):
        return self.rows(f"SELECT count(*) FROM {table}")[0][0]

    def paths(self, client):
        statement = "SELECT path FROM nodes JOIN indexes ON tree = id WHERE indexes.name = ? AND path IS NOT NULL"
        return {KEYS.unseal(path) for (path,) in self.rows(statement, bytes.fromhex(client.name))}
