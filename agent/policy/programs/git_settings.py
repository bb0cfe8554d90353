"""Finds the programs that a repository's own settings would make a reading git command run."""

import os
import re
from dataclasses import replace
from pathlib import Path

from agent.policy.places import real_path
from agent.policy.programs.options import ParsedOptions, names
from agent.policy.scope import NotReadOnly, Scope

GIT = ("git", "--no-pager", "-c", "core.fsmonitor=false")

_BOOLEANS = {"", "true", "false", "yes", "no", "on", "off", "0", "1"}
_KNOWN_PROGRAMS = {"cat", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}
_PAGED = names("log show whatchanged reflog diff blame grep shortlog branch tag config stash")
_COMPARE_WORK_TREE = names("status diff diff-files diff-index ls-files blame describe submodule grep")
_ONLY_READ_REFS = names("branch tag remote config symbolic-ref show-ref for-each-ref merge-base")


def check_repository(scope: Scope, subcommand: str, given: ParsedOptions, *, patches: bool, pages: bool) -> None:
    settings = _settings(scope)
    own = {key: value for origin, key, value in settings if origin in ("local", "worktree")}
    # A setting that is given twice may be read both times, so each is looked at.
    keys = _keys_that_run(subcommand, given, own, patches, pages)
    for origin, key, value in settings:
        if origin in ("local", "worktree") and re.fullmatch(keys, key, re.DOTALL) and _names_program(key, value):
            raise NotReadOnly(f"this repository's git setting {key} makes git run `{value}`")
    if any(re.fullmatch(r"extensions\.partialclone|remote\..*\.promisor", key, re.DOTALL) for key in own):
        _check_lazy_fetch(own)
    if subcommand == "blame" and (listed := own.get("blame.ignorerevsfile")):
        scope.reads(str(real_path(scope.cwd, listed)))
    if "core.worktree" in own:
        scope.reads(scope.query([*GIT, "rev-parse", "--show-toplevel"]).removesuffix("\n"))
    if subcommand in _COMPARE_WORK_TREE - {"ls-files", "grep", "blame"} or patches:
        _check_work_tree(scope, subcommand, given, patches)


def _settings(scope: Scope) -> list[tuple[str, str, str]]:
    fields = scope.query(["git", "config", "--list", "--show-scope", "-z"]).split("\0")
    if len(fields) < 2 and scope.query(["git", "config", "--list"]):
        raise NotReadOnly("this git is too old to say which settings are the repository's own")
    return [(origin, *entry.partition("\n")[::2]) for origin, entry in zip(fields[::2], fields[1::2], strict=False)]


def _keys_that_run(subcommand: str, given: ParsedOptions, own: dict[str, str], patches: bool, pages: bool) -> str:
    layouts = [*given.values("--format --pretty --sort"), *(own[key] for key in own if re.search("pretty|sort", key))]
    verifies = "log.showsignature" in own or any(re.search("%[-+ ]?G|signature", layout) for layout in layouts)
    converts = (patches or subcommand == "blame") and not given.has("--no-textconv")
    applies = {
        r"core\.fsmonitor": subcommand not in _ONLY_READ_REFS,
        rf"pager\.{subcommand}": pages,
        r"core\.pager": pages and (subcommand in _PAGED or f"pager.{subcommand}" in own),
        r"diff\..*\.textconv": converts,
        r"diff\.external|diff\..*\.command": patches and not given.has("--no-ext-diff"),
        r"filter\..*\.(clean|smudge|process)": subcommand in _COMPARE_WORK_TREE or converts,
        r"merge\..*\.driver": "log.diffmerges" in own,
        r"gpg\.(.*\.)?program": verifies,
        r"hook\..*\.command": subcommand in _COMPARE_WORK_TREE,
    }
    return "|".join(pattern for pattern, holds in applies.items() if holds)


def _names_program(key: str, value: str) -> bool:
    is_switch = key == "core.fsmonitor" or key.startswith("pager.")
    return bool(value) and value not in _KNOWN_PROGRAMS and not (is_switch and value.lower() in _BOOLEANS)


def _check_lazy_fetch(own: dict[str, str]) -> None:
    """A partial clone fetches what it lacks, whatever the subcommand."""
    runs = r"core\.(.*command|gitproxy|askpass)|credential\..*|remote\..*\.(uploadpack|vcs)|protocol\..*"
    if key := next((key for key in own if re.fullmatch(runs, key, re.DOTALL)), None):
        raise NotReadOnly(f"this partial clone's git setting {key} can make git run a program")


def _check_work_tree(scope: Scope, subcommand: str, given: ParsedOptions, patches: bool) -> None:
    """Comparing the work tree can rewrite the index, which calls a hook, and it goes into submodules."""
    hook, _, top = scope.query([*GIT, "rev-parse", "--git-path", "hooks/post-index-change", "--show-cdup"]).partition(
        "\n"
    )
    if hook and os.access(scope.cwd / hook, os.X_OK):
        raise NotReadOnly("it may run this repository's post-index-change hook")
    work_tree = replace(scope, cwd=scope.locate(top.removesuffix("\n") or "."))
    for path in re.findall(r"(?:^|\0)160000 \w+ \d\t([^\0]+)", work_tree.query([*GIT, "ls-files", "--stage", "-z"])):
        folder = Path(work_tree.cwd, path)
        if os.path.lexists(folder / ".git") and not folder.is_symlink():
            check_repository(replace(scope, cwd=folder), subcommand, given, patches=patches, pages=False)


def aliases(scope: Scope) -> dict[str, str]:
    try:
        return {key.removeprefix("alias."): value for _, key, value in _settings(scope) if key.startswith("alias.")}
    except NotReadOnly:
        return {}
