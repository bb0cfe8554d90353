import json
import os

from app.cli.index_progress import progress_line
from index.messages import Status
from tests.index.indexes import EmbeddingServer, build_static_model
from tests.support.basics import run_wterm, write_files

FILES = {"src/a.py": "car = 1\n", "src/b.py": "dog = 2\n"}


def index(*words, cwd, **variables):
    return run_wterm("index", "--json", *words, cwd=cwd, env=os.environ | variables)


def test_it_indexes_the_whole_work_tree_and_embeds_only_what_is_new(project, tmp_path):
    write_files(project, FILES | {"c.md": "sky"})
    model = str(build_static_model(tmp_path / "model"))
    first = json.loads(index(cwd=project / "src", WTERM_EMBEDDER=model).stdout)
    assert [first[name] for name in ("files", "fragments", "vectors", "embedded")] == [3, 3, 3, 3]
    assert json.loads(index(cwd=project, WTERM_EMBEDDER="../model").stdout) == first | {"embedded": 0}
    search = run_wterm("search", "puppy", "--json", cwd=project, env=os.environ | {"WTERM_EMBEDDER": model})
    assert json.loads(search.stdout)[0]["path"] == "src/b.py"


def test_a_hosted_embedder_takes_its_dimensions_from_the_settings(project, monkeypatch):
    write_files(project, FILES)
    with EmbeddingServer() as server:
        server.set_variables(monkeypatch)
        done = index(cwd=project, WTERM_EMBEDDER="litellm:openai/text-embedding-3-small", WTERM_INDEX_DIMENSIONS="256")
    assert json.loads(done.stdout)["embedded"] == 2
    assert [request["dimensions"] for request in server.requests] == [256]


def test_an_embedder_that_was_asked_for_and_fails_is_a_failure_but_the_words_are_indexed(project):
    write_files(project, FILES)
    done = index(cwd=project, WTERM_EMBEDDER="./nowhere")
    assert (done.returncode, json.loads(done.stdout)["files"]) == (1, 2)
    assert "no such folder" in done.stderr


def test_home_is_indexed_only_when_it_is_named(home):
    refused = index(cwd=home)
    assert (refused.returncode, "--root" in refused.stderr) == (1, True)
    assert json.loads(index("--root", ".", cwd=home).stdout)["files"] >= 1


def test_a_root_that_is_no_folder_is_an_error(project):
    done = index("--root", "nowhere", cwd=project)
    assert (done.returncode, done.stdout, "not a folder" in done.stderr) == (1, "", True)


def test_the_progress_bar_fills_in_proportion():
    line = progress_line(Status("embedding", done=500, total=2000))
    assert (line.count("━"), line.count("╌"), line.endswith("500 of 2,000 fragments")) == (6, 18, True)
