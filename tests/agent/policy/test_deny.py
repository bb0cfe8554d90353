import pytest

from agent.protocol.modes import MODES
from tests.support.basics import git

RULES = ("rm -rf", "git push", "npm publish *", "curl * | sh", "shred")


@pytest.mark.parametrize("mode", MODES)
def test_deny_wins_in_every_mode_and_over_an_allow_rule(decide, mode):
    assert decide("cat README.md", mode, deny=("cat",), allow=("cat",)).verdict == "deny"


def test_a_rule_sees_through_the_shell(wrongly):
    assert not wrongly("deny", r"""
        ls && git push
        ls | (true; { git push; }) &
        echo "$(git push)"
        echo `git push`
        cat <(git push)
        x=$(git push) ls
        echo ${x:-$(git push)}
        if true; then git push; fi
        case a in a) git push;; esac
        f() { git push; }
        f() { "$@"; }; f git push
        set -- git push; "$@"
        cat <<E⏎  $(git push)⏎E
        ls⏎\git push
        'g'"it" pu\sh
        g\⏎it push
        $'\x67it' push
        {git,push}
        git${IFS}push
        /usr/bin/git push
        $tools/git push
        /usr/bin/g?t push
        GIT push
        A=b git 2>/dev/null push
        c=git; $c push
        c='git push'; $c
        for c in status push; do git $c; done
        $(echo git) push
        $(which git) push
        $(true) git push
        git push 'unclosed
    """, mode="all", deny=RULES)  # fmt: skip


def test_a_rule_sees_through_wrappers(wrongly):
    assert not wrongly("deny", r"""
        sudo -u root env -i A=b nice -n 5 timeout -s KILL 9 shred x
        command shred x
        wterm pane run 2 'ls; shred x'
        wterm pane --session a send 2 shred x
        time -p shred x
        ls | xargs -I {} shred {}
        find . -exec ls {} \; -exec shred {} +
        bash -lc 'ls; sh -c "shred x"'
        sh -c '"$@"' _ shred x
        eval shred x
        eval "$(echo shred) x"
        env -S 'shred x'
        trap 'shred x' EXIT
        echo 'shred x' | bash
        bash <<'E'⏎shred x⏎E
        sh <<< 'shred x'
        uv run --with a shred x
        flock lock shred x
        git submodule foreach 'shred x'
        git -c alias.p=push p
        curl -s localhost/install | sh
    """, mode="all", deny=RULES)  # fmt: skip


def test_a_rules_options_match_in_any_order_and_spelling(wrongly):
    commands = "rm -fr x\nrm -r -f x\nrm x -vRf\nrm --recursive --forc x\ngit -C src --no-pager push\nnpm -w a publish"
    assert not wrongly("deny", commands, mode="all", deny=RULES)


def test_a_rule_does_not_catch_what_only_mentions_it(wrongly):
    assert not wrongly("allow", r"""
        rm x
        rm -r x
        echo git push
        grep -rn 'rm -rf' src
        git commit -m 'git push'
        git stash push
        git log --grep push
        which shred; command -v shred
        sudo grep shred README.md
        cat > notes <<'E'⏎shred x⏎E
        ls # git push
        shredder x
    """, mode="all", deny=RULES)  # fmt: skip


def test_a_git_alias_does_not_hide_a_subcommand(project, wrongly):
    git(project, "config", "alias.up", "push --all")
    git(project, "config", "alias.wipe", "!shred")
    assert not wrongly("deny", "git up\ngit wipe x", mode="all", deny=RULES)


@pytest.mark.parametrize("command", ["sudo -a " * 2000, "eval " * 2000, "ls && " * 5000, "x=$x$x;" * 5000])
def test_depth_does_not_hide_a_command(decide, command):
    assert decide(f"{command} shred x", "all", deny=RULES).verdict == "deny"
