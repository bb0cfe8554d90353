"""Trust and grants belong to a repository, in all its work trees."""

import json

import pytest

from agent.policy.grants import Grant, grants_in, set_grants
from agent.policy.trust import is_trusted, revoke, trust, untrusted_notice
from common.folders import data_dir
from common.project import project_key
from tests.support.basics import git, write_files
from tests.support.drafts import committed

MAKE, TEST = Grant("prefix", "make"), Grant("prefix", "pytest")


@pytest.fixture
def trees(project):
    committed(project, {".wterm/config.toml": 'approve = "edits"\n'})
    for name in ("one", "two"):
        git(project, "worktree", "add", project.with_name(name))
    return project, project.with_name("one"), project.with_name("two")


@pytest.mark.parametrize(("given", "taken"), [(0, 1), (1, 0), (1, 2)])
def test_trust_holds_and_ends_in_all(trees, given, taken):
    trust(trees[given])
    assert [(is_trusted(root), untrusted_notice(root)) for root in trees] == [(True, None)] * 3
    assert (revoke(trees[taken]), list(map(is_trusted, trees))) == (True, [False] * 3)


def test_other_settings_on_a_branch_need_trust_of_their_own_which_costs_the_rest_nothing(trees):
    trust(trees[0])
    write_files(trees[1], {".wterm/config.toml": 'approve = "all"\n'})
    assert list(map(is_trusted, trees)) == [True, False, True]
    trust(trees[1])
    assert list(map(is_trusted, trees)) == [True] * 3


def test_a_folder_that_only_claims_to_be_a_work_tree_gets_nothing(trees):
    trust(trees[0])
    set_grants(trees[0], [MAKE])
    write_files(borrowed := trees[0].with_name("borrowed"), {".git": (trees[1] / ".git").read_text()})
    own = {"HEAD": "ref: x", "commondir": f"{trees[0]}/.git", "gitdir": f"{trees[0].with_name('forged')}/.git"}
    write_files(forged := trees[0].with_name("forged"), {".git": "gitdir: g"} | {f"g/{k}": v for k, v in own.items()})
    assert [(is_trusted(root), grants_in(root)) for root in (borrowed, forged)] == [(False, [])] * 2


def test_grants_are_shared_and_those_stored_for_one_work_tree_still_hold(trees):
    stored = {"version": 1, "root": str(trees[1]), "grants": [{"kind": "prefix", "subject": "make"}]}
    write_files(data_dir(), {f"allowed/{project_key(trees[1])}.json": json.dumps(stored)})
    set_grants(trees[2], [TEST])
    assert list(map(grants_in, trees)) == [[TEST], [TEST, MAKE], [TEST]]
    set_grants(trees[1], [])
    assert list(map(grants_in, trees)) == [[]] * 3
