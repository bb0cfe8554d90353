"""What a repository's own settings and history make of a reading git command."""

import pytest

from tests.support.basics import git, write_files


@pytest.fixture(autouse=True)
def a_commit(project, decide):
    git(project, "add", ".")
    git(project, "commit", "-m", "first")


def commit(project, files):
    write_files(project, files)
    git(project, "add", ".")
    git(project, "commit", "-m", "more")


@pytest.mark.parametrize(
    ("key", "asks", "allowed"),
    [
        ("core.fsmonitor", "git status\ngit diff\ngit ls-files\ngit -C src status", "git branch"),
        (
            "diff.any.textconv",
            "git diff\ngit show\ngit log -p\ngit log -Sx\ngit blame README.md",
            "git log\ngit status",
        ),
        ("diff.external", "git diff", "git diff --no-ext-diff\ngit diff --stat"),
        ("diff.any.command", "git diff", "git status"),
        ("filter.any.clean", "git status\ngit diff --stat\ngit ls-files -m\ngit describe --dirty", "git log"),
        ("core.pager", "git log\ngit diff", "git --no-pager log\ngit status"),
        ("pager.status", "git status", "git log"),
        ("gpg.program", "git log --format=%G?", "git log"),
    ],
)
def test_a_setting_that_names_a_program_asks_where_git_would_run_it(project, wrongly, key, asks, allowed):
    git(project, "config", key, f"touch {project}/ran #")
    assert not wrongly("ask", asks)
    assert not wrongly("allow", allowed)
    assert not (project / "ran").exists()


def test_a_setting_that_comes_by_an_include_counts(project, decide):
    write_files(project, {"more.ini": "[core]\nfsmonitor = ./tool\n"})
    git(project, "config", "include.path", "../more.ini")
    assert "core.fsmonitor" in decide("git status").why


def test_the_users_own_settings_and_harmless_ones_do_not_ask(project, wrongly):
    git(project, "config", "--global", "core.pager", "delta")
    git(project, "config", "core.fsmonitor", "false")
    git(project, "config", "core.hooksPath", ".husky")
    git(project, "config", "filter.lfs.clean", "git-lfs clean -- %f")
    assert not wrongly("allow", "git log\ngit status\ngit diff")


def test_a_hook_that_reading_would_call_asks(project, decide):
    write_files(project, {".git/hooks/post-index-change": "#!/bin/sh\n"})
    (project / ".git/hooks/post-index-change").chmod(0o755)
    assert "hook" in decide("cd src && git diff").why


def test_a_nested_repositorys_settings_count(project, wrongly):
    git(project, "init", "inner")
    git(project / "inner", "commit", "--allow-empty", "-m", "first")
    git(project, "add", "inner")
    git(project / "inner", "config", "core.fsmonitor", "./tool")
    assert not wrongly("ask", "git status\ncd inner && git ls-files\ngit -C inner diff")


def test_history_that_holds_a_secret_file_asks_only_where_it_would_be_printed(project, wrongly):
    commit(project, {"conf/.env": "A=b\n"})
    blob = git(project, "rev-parse", "HEAD:conf/.env").strip()
    commit(project, {"README.md": "new\n"})
    asks = "git log -p\ngit show HEAD~\ngit diff HEAD~2\ngit log -SA=\ngit diff-tree -p HEAD~\ngit log --graph -p -2"
    assert not wrongly("ask", f"{asks}\ngit grep A\ngit grep A HEAD\ngit grep \\( A \\)\ngit cat-file -p {blob[:8]}")
    assert not wrongly(
        "allow", "git show\ngit diff\ngit log --stat\ngit log -p -- src\ngit grep A -- src\ngit log -p -1"
    )


def test_a_changed_or_stashed_secret_file_is_not_diffed_unasked(project, wrongly):
    commit(project, {".env": "A=b\n"})
    write_files(project, {".env": "A=changed\n"})
    assert not wrongly("ask", "git diff\ncd src && git diff")
    git(project, "stash")
    assert not wrongly("ask", "git stash show -p\ngit stash list -p")
    assert len(git(project, "stash", "list").splitlines()) == 1


def test_a_token_in_the_settings_is_not_listed_unasked(project, wrongly):
    git(project, "config", "forge.token", "abc")
    assert not wrongly("ask", "git config --list\ngit config forge.token")
    assert not wrongly("allow", "git config user.name")
