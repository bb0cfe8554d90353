import os
import tracemalloc

import pytest

from agent.protocol.client import Verdict
from tests.support.basics import write_files
from tests.support.clients import workbench

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
async def bench(project):
    async with workbench(project) as bench:
        yield bench


async def read(bench, path, **lines):
    return await bench.call("read_files", files=[{"path": path, **lines}])


@pytest.mark.parametrize(
    "content", [b"one\ntwo\n", b"one\r\ntwo\r\n", b"one\rtwo\r", b"\xef\xbb\xbfone\ntwo\n", b"one\ntwo"]
)
async def test_lines_are_numbered_alike_however_the_file_was_saved(bench, project, content):
    write_files(project, {"a.txt": content})
    assert (await read(bench, "a.txt")).text == "a.txt\n1\tone\n2\ttwo"


async def test_a_range_says_how_many_lines_there_are(bench, project):
    write_files(project, {"a.txt": "a\nb\nc\nd"})
    assert (await read(bench, "a.txt", start_line=2, end_line=3)).text == "a.txt, lines 2-3 of 4\n2\tb\n3\tc"


async def test_a_range_past_the_end_names_the_length(bench, project):
    write_files(project, {"a.txt": "a\nb\n"})
    result = await read(bench, "a.txt", start_line=9)
    assert (result.ok, result.text) == (False, "a.txt: It ends at line 2.")


async def test_an_empty_file_is_called_empty(bench, project):
    write_files(project, {"a.txt": ""})
    assert (await read(bench, "a.txt")).text == "a.txt is empty."


async def test_a_long_file_can_be_read_on_from_where_it_was_cut(bench, project):
    write_files(project, {"a.txt": "".join(f"line {n}\n" for n in range(1, 300_001))})
    *_, last, note = (await read(bench, "a.txt", start_line=200_000)).text.splitlines()
    following = int(last.split("\t")[0]) + 1
    assert note == f"[Cut short. Go on with start_line {following}.]"
    assert f"\n{following}\tline {following}\n" in (await read(bench, "a.txt", start_line=following)).text


async def test_a_huge_line_takes_little_memory_and_the_next_line_is_reached(bench, project):
    write_files(project, {"a.js": b"x" * 50_000_000 + b"\nend\n", "warm": "up"})
    await read(bench, "warm")
    tracemalloc.start()
    text = (await read(bench, "a.js")).text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.endswith("[… 49,998,000 more bytes on this line]\n2\tend")
    assert peak < 10_000_000


async def test_the_start_of_a_two_gigabyte_file_is_read_without_the_rest(bench, project):
    write_files(project, {"big.log": "entry\n" * 20_000})
    os.truncate(project / "big.log", 2 << 30)
    assert (await read(bench, "big.log", end_line=1)).text.endswith("of a file of 2,147,483,648 bytes\n1\tentry")


@pytest.mark.parametrize(
    ("content", "cause"), [("hi".encode("utf-16"), "is UTF-16"), (b"\x7fELF\0\0", "binary"), (PNG, "cannot see images")]
)
async def test_what_is_not_text_is_named(bench, project, content, cause):
    write_files(project, {"file": content})
    result = await read(bench, "file")
    assert not result.ok
    assert cause in result.text


async def test_a_fifo_is_named_and_not_opened(bench, project):
    os.mkfifo(project / "pipe")
    assert "FIFO" in (await read(bench, "pipe")).text


async def test_an_image_reaches_a_model_that_can_see(bench, project):
    write_files(project, {"a.png": PNG})
    bench.context.sees_images = True
    [image] = (await read(bench, "a.png")).images
    assert (image.media_type, image.data) == ("image/png", PNG)


async def test_a_missing_file_suggests_its_neighbour(bench, project):
    write_files(project, {"src/config.py": ""})
    assert "Did you mean src/config.py?" in (await read(bench, "src/confg.py")).text


@pytest.mark.parametrize("arguments", [{"path": "a.txt"}, {"files": ["a.txt"]}])
async def test_a_small_models_shorthand_is_understood(bench, project, arguments):
    write_files(project, {"a.txt": "one"})
    assert (await bench.call("read_files", **arguments)).text == "a.txt\n1\tone"


async def test_a_link_loop_is_a_plain_failure(bench, project):
    (project / "loop").symlink_to("loop")
    result = await read(bench, "loop")
    assert not result.ok
    assert "symbolic links" in result.text


async def test_a_refused_secret_does_not_lose_the_other_files(bench, project):
    write_files(project, {".env": "COLOUR=teal", "a.txt": "plain"})
    (project / "harmless.txt").symlink_to(".env")
    bench.client.answers = [Verdict("no"), Verdict("no")]
    result = await bench.call("read_files", files=[{"path": ".env"}, {"path": "harmless.txt"}, {"path": "a.txt"}])
    assert "plain" in result.text
    assert "teal" not in result.text


async def test_a_secret_name_asks_wherever_its_link_leads(bench, project):
    write_files(project, {"local": "COLOUR=teal"})
    (project / ".env").symlink_to("local")
    bench.client.answers = [Verdict("no")]
    assert "teal" not in (await read(bench, ".env")).text


async def test_a_long_line_is_given_whole_when_it_is_asked_for_alone(bench, project):
    write_files(project, {"a.md": "title\n" + "word " * 1000 + "end\n"})
    assert "word end" not in (await read(bench, "a.md")).text
    assert (await read(bench, "a.md", start_line=2, end_line=2)).text.endswith("word end")


async def test_text_that_starts_like_an_image_is_text(bench, project):
    write_files(project, {"a.md": "GIF89a has animation"})
    assert (await read(bench, "a.md")).text.endswith("has animation")
