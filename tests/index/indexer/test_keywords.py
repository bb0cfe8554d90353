import asyncio
import sys
import threading
from contextlib import closing

import pytest

from common.errors import WtermError
from index.indexer import keywords as keywords_module
from index.indexer.keywords import KeywordIndex
from index.indexer.status import StatusTracker
from index.settings import IndexSettings
from index.store.database import Store
from index.tree import scan
from index.tree.changes import Changes
from tests.support.basics import write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture
def scans(monkeypatch):
    """The places of each scan."""
    made, real = [], scan.scan
    monkeypatch.setattr(scan, "scan", lambda root, places, *rest: made.append(places) or real(root, places, *rest))
    return made


@pytest.fixture
async def keywords(project, tmp_path):
    with closing(Store(tmp_path / "index")) as store:
        made = KeywordIndex(project, store, StatusTracker(store), IndexSettings(max_files=2))
        with closing(made._watcher):
            yield made


async def test_a_search_during_the_first_scan_does_not_cause_another(keywords, scans, monkeypatch):
    asked, real = threading.Event(), scan.scan
    monkeypatch.setattr(scan, "scan", lambda *arguments: asked.wait(60) and real(*arguments))
    first, second = asyncio.create_task(keywords.flush()), asyncio.create_task(keywords.flush())
    await asyncio.sleep(0)
    asked.set()
    await asyncio.gather(first, second)
    assert scans == [{""}]


async def test_a_project_that_is_too_large_is_not_listed_again_until_there_is_news(project, keywords, scans):
    write_files(project, dict.fromkeys(["a", "b", "c"], b"\0"))
    for _ in range(3):
        with pytest.raises(WtermError, match="more than 2 files"):
            await keywords.flush()
    assert len(scans) == 1
    (project / "a").unlink()
    await keywords.flush()


async def test_a_flood_of_news_from_a_watcher_that_may_drop_some_brings_a_rescan(keywords, scans, monkeypatch):
    await keywords.flush()
    monkeypatch.setattr(keywords_module, "_CHEAP_SCAN_SECONDS", 0)
    monkeypatch.setattr(keywords._watcher, "is_prompt", False)
    for count in (2, 2_000):
        monkeypatch.setattr(keywords._watcher, "take", lambda count=count: Changes(set(map(str, range(count)))))
        await keywords.flush()
    assert scans[1:] == [{"0", "1"}, {""}]
