"""Many clients, several servers, one PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from index.team.server.schema import open_database
from tests.index.team.teams import Site, server_process, sources, vector_of
from tests.support.basics import wait_for


def test_50_clients_converge_on_two_servers_though_one_is_killed_midway(postgres_url):
    with (
        server_process(postgres_url) as (doomed, first),
        server_process(postgres_url) as (_, second),
        closing(open_database(postgres_url)) as database,
        ThreadPoolExecutor(50) as pool,
    ):
        site, killed = Site(database, second), threading.Event()
        urls = [f"{first},{second}", f"{second},{first}"]
        clients = [
            site.client(f"m{n}", sources([*range(46), *range(100 * n + 100, 100 * n + 104)]), url=urls[n % 2])
            for n in range(50)
        ]

        def work(client):
            client.sync()
            del client.checkout.texts["src/0.py"]
            client.replica.borrow()
            killed.wait()  # so that, however fast it was, a sync of its own spans the kill
            client.replica.publish()

        running = [pool.submit(work, client) for client in clients]
        try:
            wait_for(lambda: site.count("indexes WHERE leaves > 0") >= 10)
        finally:
            doomed.kill()
            killed.set()
        for future in running:
            future.result()
        assert all(site.paths(client) == set(client.checkout.texts) for client in clients)
        assert (site.count("drafts"), site.count("files"), site.count("fragments")) == (0, 246, 492)
        late = site.client("late", clients[0].checkout.texts)
        assert late.sync() == 0
        assert all(vector == vector_of(one) for one, vector in late.checkout.cache.items())
