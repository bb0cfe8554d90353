"""Which server a project gets, and what happens with none."""

import os
import random

import pytest

from agent.changes.files import ProjectFiles
from agent.features.lsp.discovery import file_candidates, project_candidates
from agent.features.lsp.feature import Lsp
from agent.features.lsp.settings import LanguageServerSettings, LspSettings
from agent.policy.trust import trust
from common import programs
from tests.support.basics import write_files
from tests.support.clients import workbench


@pytest.fixture
def tools(tmp_path, project, monkeypatch):
    """The only folder in which programs are found."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(programs, "_OWN_FOLDER", tmp_path / "bin")
    return tmp_path / "bin"


def install(folder, *names):
    write_files(folder, dict.fromkeys(names, "#!/bin/sh\n"))
    for name in names:
        (folder / name).chmod(0o755)


def servers_found(project, settings):
    return [
        one.kind.name for one in project_candidates(ProjectFiles(project), settings, os.environ["PATH"]) if one.argv
    ]


def test_a_server_needs_both_its_marker_and_its_program(project, tools):
    install(tools, "ty")
    write_files(project, {"a.py": "", "compile_flags.txt": ""})
    assert servers_found(project, LspSettings()) == []
    write_files(project, {"services/api/pyproject.toml": ""})
    assert servers_found(project, LspSettings()) == ["ty"]


def test_the_newest_versioned_name_is_found(project, tools):
    install(tools, "clangd-14", "clangd-19")
    write_files(project, {"build/compile_commands.json": "[]"})
    [candidate] = file_candidates(project / "src/a.c", ProjectFiles(project), LspSettings(), str(tools))
    assert (candidate.argv[0], candidate.folder) == (str(tools / "clangd-19"), project)


async def test_a_server_that_runs_the_projects_code_needs_trust(project, tools):
    install(tools, "rust-analyzer")
    write_files(project, {"Cargo.toml": ""})
    async with workbench(project) as bench:
        [check] = bench.feature(Lsp).checks()
    assert (check.ok, check.detail) == (False, "rust-analyzer runs the project's code, so it needs `wterm trust`")
    trust(project)
    assert servers_found(project, LspSettings()) == ["rust-analyzer"]


@pytest.mark.parametrize("way", ["on the path", "relative", "linked", "not on the path"])
def test_a_program_that_the_project_supplies_needs_trust(project, tools, monkeypatch, way):
    install(project / ".venv/bin", "ty")
    write_files(project, {"pyproject.toml": ""})
    monkeypatch.chdir(project)
    monkeypatch.setenv(
        "PATH", {"on the path": str(project / ".venv/bin"), "relative": ".venv/bin"}.get(way, str(tools))
    )
    if way == "linked":
        tools.symlink_to(project / ".venv/bin")
    assert servers_found(project, LspSettings()) == []
    trust(project)
    assert servers_found(project, LspSettings()) == ["ty"]


def test_an_old_tsc_is_passed_over(project, tools):
    install(tools.parent / "typescript/bin", "tsc")
    install(tools, "typescript-language-server")
    (tools / "tsc").symlink_to(tools.parent / "typescript/bin/tsc")
    write_files(project, {"package.json": "{}"})
    trust(project)
    for version, server in (("5.9.2", "typescript-language-server"), ("7.0.1", "typescript")):
        write_files(tools.parent, {"typescript/package.json": f'{{"version": "{version}"}}'})
        assert servers_found(project, LspSettings()) == [server]


def test_settings_choose_among_servers_and_switch_them_off(project, tools):
    install(tools, "ty", "pyright-langserver")
    trust(project)
    write_files(project, {"pyproject.toml": ""})
    assert servers_found(project, LspSettings(servers={"pyright": LanguageServerSettings()})) == ["pyright"]
    assert servers_found(project, LspSettings(servers={"ty": LanguageServerSettings(enabled=False)})) == ["pyright"]
    assert servers_found(project, LspSettings(enabled=False)) == []


async def test_with_no_server_the_tool_is_not_offered_and_new_syntax_errors_are_told(project):
    write_files(project, {"a.py": "def old(:\n    pass\n\n\nx = 1\n"})
    async with workbench(project) as bench:
        assert "lsp is unavailable" in (await bench.call("lsp", action="diagnostics")).text
        assert "syntax" not in (await bench.call("edit", path="a.py", old="def old", new="y = 2\ndef old")).text
        assert "a.py:6:" in (await bench.call("edit", path="a.py", old="x = 1", new="x = = 1")).text
        assert [(found.kind, found.line) for found in bench.client.reviews[1].findings if found.kind == "error"] == [
            ("error", 6)
        ]


async def test_a_file_too_garbled_to_parse_in_time_is_not_called_clean(project, monkeypatch):
    monkeypatch.setattr("agent.features.lsp.checks.PARSE_SECONDS", 0.01)
    garbled = "".join(random.Random(1).choices("(){}[];,<>=+ a1\n", k=500_000))
    async with workbench(project, "edits") as bench:
        assert "was not checked" in (await bench.call("write", path="a.cpp", content=garbled)).text


async def test_wide_characters_in_a_long_file_are_no_syntax_error(project):
    async with workbench(project, "edits") as bench:
        assert "syntax" not in (await bench.call("write", path="a.py", content="žluť = '🐎'; é = 1\n" * 5000)).text
