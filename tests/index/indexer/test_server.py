import asyncio
import shutil
import subprocess
import sys
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from common.errors import WtermError
from index import client as client_module
from index.client import IndexClient, IndexerGone
from index.settings import IndexSettings
from index.store.database import Store, totals
from index.store.paths import index_folder, socket_path
from index.team.settings import TeamSettings
from tests.index.indexes import connected, functions, indexers, is_running
from tests.support.basics import git, until, write_files
from tests.support.drafts import committed


async def found(client, query):
    return [hit.path for hit in await client.search(query)]


async def status_where(client, condition):
    async with asyncio.timeout(90), aclosing(client.statuses()) as statuses:
        async for status in statuses:
            if condition(status):
                break
    return status


@pytest.mark.parametrize("watch", [True, False])
async def test_a_search_sees_what_was_saved_just_before_it(project, watch):
    async with connected(project, watch=watch) as client:
        for number in range(10):
            write_files(project, {f"new{number}/a.py": f"marker{'x' * number} = 1"})
            assert await found(client, f"marker{'x' * number}") == [f"new{number}/a.py"]
        shutil.rmtree(project / "new0")
        assert await found(client, "marker") == []
        assert (await client.status()).watching == watch


async def test_changes_are_indexed_and_announced_with_nobody_searching(project):
    async with connected(project) as client:
        await status_where(client, lambda status: status.phase == "ready")
        write_files(project, {"a.py": "x = 1"})
        status = await status_where(client, lambda status: status.files == 1)
        assert status.summary == "1 file, words only"


async def test_a_change_that_the_watcher_misses_is_never_served_stale(project, tmp_path):
    write_files(project, {"a.py": "apple = 1\n"})
    (tmp_path / "same-file").hardlink_to(project / "a.py")
    async with connected(project) as client:
        await client.flush()
        (tmp_path / "same-file").write_text("\n\napple = 2\n")
        assert [(hit.start_line, hit.text) for hit in await client.search("apple")] == [(3, "apple = 2")]


async def test_clients_share_one_indexer_which_leaves_with_its_workers_after_the_last(project):
    write_files(project, {"a.py": "apple = 1"})
    starts = (IndexClient.start(project, IndexSettings("none"), TeamSettings()) for _ in range(3))
    *others, last = await asyncio.gather(*starts)
    await until(lambda: len(indexers(project)) == 1)
    (indexer,) = indexers(project)
    for client in others:
        await client.aclose()
    assert await found(last, "apple") == ["a.py"]
    assert indexer.nice() > 0
    family = [indexer, *indexer.children()]
    await last.aclose()
    await until(lambda: not any(map(is_running, family)))
    assert not socket_path(project).exists()


async def test_an_indexer_killed_in_an_update_is_restarted_and_loses_nothing(project, indexed):
    write_files(project, {"a.py": "apple = 1"})
    async with connected(project) as client:
        await client.flush()
        (indexer,) = indexers(project)
        indexer.suspend()
        write_files(project, {f"src/{n}.py": functions(2, f"word{n}") for n in range(400)})
        workers = indexer.children()
        for worker in workers:  # so that the update cannot end
            worker.suspend()
        indexer.resume()
        await status_where(client, lambda status: status.phase == "indexing")
        assert [hit.path for hit in await client.search("apple", patience=0)] == ["a.py"]
        await anext(statuses := client.statuses())
        indexer.kill()
        for worker in workers:
            worker.resume()
        with pytest.raises(IndexerGone):
            async for _ in statuses:
                pass
        assert (await client.complete()).root_hash == indexed().root_hash.hex()
        await until(lambda: not any(map(is_running, workers)))


async def test_damage_in_the_middle_of_the_file_is_found_and_mended(project):
    write_files(project, {"a.py": functions(300)})
    async with connected(project) as client:
        await client.complete()
    await until(lambda: not indexers(project))
    (path,) = index_folder(project).glob("*.sqlite")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\xff"))
    async with connected(project) as client:
        assert (await found(client, "step_299"))[0] == "a.py"


async def test_the_whole_file_system_is_refused_even_when_asked_for(monkeypatch):
    monkeypatch.delattr(IndexClient, "_connected")  # so that a failure here starts nothing
    with pytest.raises(WtermError, match="whole file system"):
        await IndexClient.start(Path("/"), IndexSettings("none"), TeamSettings(), asked=True)


async def test_refusals_name_their_limit_and_leave_the_indexer_serving(project):
    write_files(project, {"a.py": "apple = 1", "b.py": "x"})
    async with connected(project, max_files=1) as client:
        with pytest.raises(WtermError, match="more than 1 files"):
            await client.search("apple")
        assert (await client.status()).phase == "failed"
        with pytest.raises(WtermError, match="10,000 characters"):
            await client.search("x" * 10_001)
        with pytest.raises(WtermError, match="cannot answer 'dance'"):
            await client.call("dance")
        (project / "b.py").unlink()
        assert await found(client, "apple") == ["a.py"]
        assert (await client.status()).phase == "ready"


async def test_an_indexer_of_another_version_is_named_as_the_cause(project, monkeypatch):
    monkeypatch.setattr(client_module, "PROTOCOL", 0)
    with pytest.raises(WtermError, match="Another version"):
        await IndexClient.start(project, IndexSettings("none"), TeamSettings())


async def test_an_indexer_that_cannot_start_says_why(project, home):
    write_files(home, {".cache/wterm": "a file in the way"})
    with pytest.raises(WtermError, match=r"could not start.*cache/wterm"):
        await IndexClient.start(project, IndexSettings("none"), TeamSettings())


async def test_a_folder_that_is_no_project_is_not_indexed_unasked(tmp_path):
    with pytest.raises(WtermError, match="not a project"):
        await IndexClient.start(tmp_path, IndexSettings("none"), TeamSettings())


def test_the_client_imports_nothing_heavy():
    code = "import sys, index.client; print({'numpy', 'apsw', 'tree_sitter'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def test_a_work_trees_index_starts_from_its_repositorys_and_answers_for_its_own_files(project):
    committed(project, {"same.py": "alpha = 1", "changed.py": "beta = 1", "gone.py": "gamma = 1"})
    git(project, "worktree", "add", linked := project.with_name("linked"))
    write_files(linked, {"changed.py": "delta = 1"})
    (linked / "gone.py").unlink()
    async with connected(project) as client:
        await client.complete()
        with closing(Store(index_folder(linked), [index_folder(project)])) as store, store.reading() as db:
            assert totals(db).files == 3
        shutil.rmtree(index_folder(linked))
        async with connected(linked) as other:
            answers = [await found(other, word) for word in ("alpha", "beta", "gamma", "delta")]
        assert (answers, await found(client, "delta")) == ([["same.py"], [], [], ["changed.py"]], [])
