"""Commands that look read-only and are not, or that would show something private."""

import os

import pytest

from tests.support.basics import write_files


def test_options_that_write_or_run_ask(wrongly):
    assert not wrongly("ask", r"""
        sort -ro out README.md
        sort --out=x README.md
        sort README.md -o x
        sort --compress-program=./t README.md
        sort -k -o x README.md
        sort "-"'o' x README.md
        sort {-o,x} README.md
        sort $'\x2do' x README.md
        sort -\⏎o x README.md
        sort 2>/dev/null -o x README.md
        ls | sort >/dev/null -o x
        uniq README.md out
        uniq src/*.py
        uniq README.md -c
        xxd README.md out
        xxd -ps README.md out
        xxd -r README.md
        tree -o out
        tree -Lo 1 out
        tree -R -L 1
        file -C -m README.md
        base64 -o out README.md
        shuf -o out README.md
        date -s 2020-01-01
        date 010100002020
        hostname other
        find . -execdir rm {} \;
        find . -ok rm {} \;
        find . -fls out
        find . -fprintf out %p
        find . -name x -o -delete
        find . -exec ls {} \; -exec rm {} \;
        find . -exec ls {} + -delete
        find . -exec sh -c 'ls {}' \;
        fd -x rm
        rg --pre=./t x
        rg -z x
        rg --hostname-bin ./t x
        printf -v PATH .
        printf '%n' PATH
        strings @README.md
        less README.md
        iconv -o out README.md
        ulimit -n 1
        lsof -i @example.invalid
        find src | grep -o '[.]*' | xargs cat
        find src | sort README.md | xargs cat
        find src | head -c 3 | xargs cat
        find src -print0 | sort | xargs -0 cat
        find src | sort | xargs -0 cat
        ls | xargs -I{} sh -c {}
        ls | xargs wc
        find 'a --files0-from=README.md b' |& xargs wc
    """)  # fmt: skip


def test_scripts_that_write_or_run_ask(wrongly):
    assert not wrongly("ask", r"""
        sed -ni p src/a.py
        sed --in-pl s/a/b/ src/a.py
        sed s/a/b/ src/a.py -i.bak
        sed 's/a/b/w out' src/a.py
        sed 's/a/b/ge' src/a.py
        sed 's/[/]/x/w out' src/a.py
        sed '1e touch a' src/a.py
        sed -n '1p;W out' src/a.py
        sed -n '1{p;w out⏎}' src/a.py
        sed -e p -e 'r /etc/hosts' src/a.py
        sed -f README.md src/a.py
        awk 'BEGIN {system("touch a")}'
        awk '{system}' README.md
        awk '{print > "out"}' README.md
        awk '{printf("x") >> "out"}' README.md
        awk '/"/ {print | "sh"} /"/' README.md
        awk 'BEGIN {"id" | getline}'
        awk 'BEGIN {print ENVIRON["A"]}'
        awk 'BEGIN {ARGV[1] = ".e" "nv"; ARGC = 2} 1'
        awk '@load "rwarray"'
        awk -f README.md
        awk -i inplace 1 README.md
        jq -n env
        jq -n '$ENV.A'
        jq --rawfile a .env -n '$a'
    """)  # fmt: skip


def test_git_that_writes_or_runs_asks(wrongly):
    assert not wrongly("ask", r"""
        git branch topic
        git branch -v topic
        git branch -m a b
        git branch --del a
        git branch --list --unset-upstream
        git branch --sort --list topic
        git tag v1
        git tag -d v1
        git remote add a b
        git remote -v update
        git remote show origin
        git stash -p list
        git stash -- list
        git stash pop
        git reflog expire --all
        git worktree add x
        git submodule foreach ls
        git symbolic-ref HEAD refs/heads/x
        git config user.name x
        git config user.name --list
        git config --unset a.b
        git config edit
        git log --outp=x
        git show --output x
        git log --ext-diff -p
        git log --show-signature
        git log --help
        git grep -O./t x
        git grep --open-files-in-pager=./t x
        git cat-file --textconv HEAD:a
        git -c diff.external=./t diff
        git --config-env=core.pager=X log
        git --exec-path=. status
        git --git-dir=src status
        git -p status
        git ls-remote origin
        git fetch
        git checkout .
        git my-alias
    """)  # fmt: skip


def test_hidden_commands_and_writes_ask(wrongly):
    assert not wrongly("ask", r"""
        ls & touch a
        ls || touch a
        cd missing && touch a
        cd src || touch a
        exit; touch a
        if false; then touch a; fi
        for f in a; do touch $f; done
        echo "$(echo "$(touch a)")"
        x=$(touch a)
        cat < <(touch a)
        ls > >(touch a)
        cat <<< $(touch a)
        echo ${x:-$(touch a)}
        echo ${PATH:=.}
        x='a[$(touch a)]'; echo $((x))
        x='a[$(touch a)]'; [[ x -eq 1 ]]
        x='$(touch a)'; echo ${x@P}
        test -v 'a[$(touch a)]'
        read 'a[$(touch a)]' < README.md
        RANDOM='a[$(touch a)]'
        ls >| a
        ls &> a
        ls >& a
        ls 2>> a
        cat <> a
        > a
        { ls; } > a
        echo x 1<README.md >/dev/stdout
        echo x <README.md >/dev/stdin
        cat < /dev/tcp/localhost/1
        ls() { touch a; }; ls
        alias ls=rm
        eval ls
        source README.md
        exec ls
        trap 'touch a' EXIT
        time touch a
        command touch a
        timeout 1 touch a
        env -S 'touch a'
        src/ls
        /tmp/ls
        l$(echo s)
        PATH=. ls
        PATH=.; ls
        export PATH=.
        for PATH in .; do ls; done
        env LD_PRELOAD=./a.so ls
        GIT_EXTERNAL_DIFF=./t git diff
        IFS=/; ls
        set -f
    """)  # fmt: skip


def test_places_where_the_grammar_and_bash_disagree_ask(wrongly):
    assert not wrongly("ask", r"""
        ls⏎\touch a
        ls ⏎\⏎touch a
        echo a\ #; touch a
        echo a#b; touch a
        ls # comment \⏎touch a
        cat <<E⏎  $(touch a)⏎E
        cat <<E⏎a `touch a`⏎E
        cat <<-E⏎	$(touch a)⏎	E
        cat <<E⏎E\⏎⏎touch a⏎E
        cat <<'E'⏎E⏎touch a⏎E
        cat <<E"O"F⏎EOF⏎touch a⏎E"O"F
        cat <<'E' > a⏎x⏎E
        cat <<'E' | sh⏎touch a⏎E
        cat <<'E' "⏎E⏎"⏎x⏎E⏎touch a
        echo $(cat <<'E'⏎E); touch a⏎E⏎)
        echo `echo \`touch a\``
        echo `ls` `touch a`
        echo "$\⏎(touch a)"
        [ a > b ]
        echo {PATH}>/dev/null; ls
        ((ls))
        cat .e\⏎nv
    """)  # fmt: skip


@pytest.mark.parametrize("command", ["ls\rtouch a", "ls\x0b-l", "ls $(", "ls )", "if ls", "ls |", "( " * 3000])
def test_what_cannot_be_parsed_asks(decide, command):
    assert "cannot be read with certainty" in decide(command).why


def test_secret_paths_ask_however_they_are_spelled(wrongly):
    assert not wrongly("ask", r"""
        cat .ENV.production
        cat src/../.env
        cat '.e'n\v
        cat .e{n,x}v
        cat .en?
        cat .e[n]v
        cat .*
        head *.pem
        cat < .env
        echo $(<.env)
        f=.e; cat ${f}nv
        for f in README.md .env; do cat $f; done
        cat $(echo .env)
        cat ${HOME%%/*}.env
        cat $(git merge-base a b).env
        cat $(find . -name .env)
        find . -name '*.key' -exec grep x {} +
        cd ~/.aws && cat config
        cd; cat notes.txt
        cat $HOME/.netrc
        ls ~/.ssh
        echo ~/.ssh/*
        grep -f .env README.md
        grep --file=.env README.md
        grep -e x .env
        grep -r --include=.env x .
        rg -g '*.pem' x
        sed -n p .env
        awk 1 .env
        diff .env /dev/null
        wc --files0-from=.env
        date -f .env
        git show HEAD:.env
        git show :.env
        git log -p -- '*.pem'
        git log -L1,9:.env
        git log --grep -L1,9:.env -i
        grep --context x .env
        git blame .env
        git diff --no-index /dev/null .env
        cat /proc/self/environ
    """)  # fmt: skip


def test_the_environment_is_not_printed(wrongly):
    assert not wrongly("ask", r"""
        env
        set
        export
        declare -p
        printenv DATABASE_URL
        echo $DATABASE_URL
        echo "${!A*}"
        echo ${DATABASE_URL:-none}
        cat <<E⏎$DATABASE_URL⏎E
        cat {$,x}HOME/notes
        ps eww
        ps -ex
    """)  # fmt: skip


def test_content_outside_the_project_asks(wrongly):
    assert not wrongly("ask", r"""
        cat /etc/hosts
        cat ../notes.txt
        cat ~/notes.txt
        cat ~root/notes.txt
        cat {README.md,../x}
        cd .. && cat x
        cd src; cd ../..; cat x
        false && cd src; cat ../x
        (cd src); cat ../x
        cd src | cat ../x
        cd src & cat ../x
        cd missing; cat ../x
        cd src < missing; cat ../x
        for n in 1 2; do cat x; cd ..; done
        while true; do cat x; cd ..; done
        d=src; for n in 1 2; do cat $d/x; d=..; done
        cd ..⏎echo $((1/0)); cd project⏎cat x
        cd ..⏎exit 1 2; cd project⏎cat x
        grep -r x ..
        rg x /
        find / -name x
        git -C .. log
        git diff ../a ../b
        cat /proc/self/cwd/README.md
    """)  # fmt: skip


def test_links_are_judged_by_where_they_lead(project, wrongly):
    write_files(project, {".env": "A=b", "../other/sub/x": "", "../other/x": ""})
    (project / "notes.txt").symlink_to(".env")
    (project / "src/out").symlink_to("../../other/sub")
    assert not wrongly("ask", "cat notes.txt\ncat *.txt\ncat src/out/x\ncat src/out/../x\ncd src/out && cat x")
    assert not wrongly("ask", "grep -R x src\nrg -L x src\ndiff -r src src\ncat src/*/x")
    assert not wrongly("allow", "grep -r x src\nrg x src\ncd src/out && ls")


def test_a_recursive_read_asks_only_if_it_would_reach_a_secret(project, wrongly):
    write_files(project, {"conf/.env": "A=b", "keys/site.key": "k", "lib/node_modules/p/test.key": "k"})
    asks = "grep -r x\ngrep -rl x conf\ngrep -r --exclude=a --include=b x conf\nrg x\nrg -. x conf\ndiff conf src"
    assert not wrongly("ask", asks + "\ncat keys/*\nfind conf -type f | xargs grep x\nfind keys -exec head {} +")
    assert not wrongly("allow", "grep -r x src lib\nrg x conf\nrg -tpy x\ngrep -r --exclude-dir={conf,keys} x\nls -R")


def test_a_file_that_is_named_like_an_option_cannot_become_one(project, wrongly):
    write_files(project, {"-oout": "", "src/--pre=sh": ""})
    assert not wrongly("ask", "sort *\nsort -*\ncd src && rg x *")
    assert not wrongly("allow", "sort ./*.md\nsort -- *.md")


@pytest.mark.parametrize("entry", ["{project}/bin", "bin", ""])
def test_a_program_that_resolves_inside_the_project_asks(project, decide, monkeypatch, entry):
    write_files(project, {"bin/ls": "#!/bin/sh", "ls": "#!/bin/sh"})
    for program in ("bin/ls", "ls"):
        (project / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{entry.format(project=project)}:{os.environ['PATH']}")
    assert "the project's own" in decide("ls").why
    assert "the project's own" in decide("env ls").why
    assert decide("cat README.md").verdict == "allow"


@pytest.mark.parametrize("claim", [{}, {"claimed_read_only": True}])
def test_driving_a_pane_is_never_taken_for_reading(decide, claim):
    for command in ("wterm pane run 1 ls", "wterm pane send 1 y", "wterm pane split", "wterm attach"):
        assert decide(command, "edits", need=claim).verdict == "ask"
        assert decide(command, "all", planning=True, need=claim).verdict == "deny"
