"""Commands that must not ask, or people would switch the policy off."""

import pytest

from tests.support.basics import git, write_files


@pytest.fixture(autouse=True)
def a_repository_with_an_ignored_secret(project, decide):
    write_files(project, {".gitignore": ".env\n", ".env": "A=b", ".env.example": "A=", "app/[id]/my page.tsx": ""})
    git(project, "add", ".")
    git(project, "commit", "-m", "first")


def test_files_are_listed_and_read(wrongly):
    assert not wrongly("allow", r"""
        ls
        ls -lahtr --color=never src/ .
        ls -d */ src/*.py
        ls -R src
        ls /tmp .. ~
        /bin/ls -1
        tree -L 2 -a -I 'node_modules|.git' --dirsfirst
        cat -n src/{a,b}.py
        cat .env.example
        cat 'app/[id]/my page.tsx' app/\[id\]/my\ page.tsx
        cat src/*.py ./src/../README.md
        cat /etc/os-release
        head -5 README.md; head -n -1 README.md; head -c100 README.md
        tail -n +2 README.md
        tail -f README.md
        wc -lw src/*.py
        nl -ba src/a.py | sed -n '1,40p;50q'
        stat -c '%s %n' README.md
        file src/*
        du -sh * | sort -rh | head
        df -h /
        realpath src; readlink -f src; basename src/a.py .py; dirname src/a.py
        sha256sum README.md
        xxd -l 64 README.md
        hexdump -C README.md
        od -c README.md
        diff -u src/a.py src/b.py
        diff <(sort src/a.py) <(sort src/b.py)
        cmp src/a.py src/b.py
        cut -d: -f1 README.md | tr a-z A-Z | sort -k2,2n -t, -u | uniq -c | column -t
        cat 한글.txt
        iconv -f UTF-16 -t UTF-8 README.md
    """)  # fmt: skip


def test_searches_run(wrongly):
    assert not wrongly("allow", r"""
        grep -rniE 'a|b' src
        grep -rn --include='*.py' x .
        grep -r x --exclude=.env --exclude-dir=.git .
        grep -A3 -B 2 -e -x -e .env src/a.py
        grep -- --force README.md
        grep -n "\.env" README.md
        grep -c '/etc/passwd' README.md
        grep "end$" README.md; grep end$ README.md; grep -v ^# README.md; grep a#b README.md
        grep "a\|b" README.md; grep a\|b README.md; grep "^$" README.md
        rg x
        rg -n --type py -g '!tests/*' -C2 'def \w+\(' src
        rg --hidden -S x
        rg --files -uu | head
        rg -l x -t py --sort path
        find . -maxdepth 2 -type d -not -path './.git/*'
        find src \( -name '*.py' -o -iname "*.md" \) -mtime -7 -size +0 -print
        find . -name node_modules -prune -o -type f -printf '%s %p\n'
        find . -name .env
        find . -name '*.py' | xargs wc -l
        find src -name '*.py' -print0 | xargs -0 grep -n x
        find src -name '*.py' -exec wc -l {} +
        find src -type f -exec grep -l x {} \;
        find src -name '*.py' -exec cat {} +
        find src -type f | grep -v test | sort | head -n 5 | xargs wc -l
        fd -e py -H a src
    """)  # fmt: skip


def test_scripts_that_only_print_run(wrongly):
    assert not wrongly("allow", r"""
        sed -n '/^def/,/^$/p' src/a.py
        sed -n '$p' src/a.py; sed -n 5,+3p src/a.py; sed 10q src/a.py; sed -n '1p;3p' src/a.py
        sed -e 's/new/wee/g' -e '/^#/d' src/a.py
        sed -E 's|[^/]*/(\w+)|\1|; s/[[:space:]]+$//' src/a.py
        sed -n '/a/{n;p}' src/a.py
        sed 'y/ab/cd/; s=a=b=' src/a.py
        awk '{print $1}' README.md
        awk -F: 'NR>=10 && NR<=20 {printf "%s -> %s|\n", $1, $2}' README.md
        awk '$3 > 100 {n++} END {print n}' README.md
        jq -r '.env.name, (.a | keys)' data.json
        jq --arg n x '.[$n]' data.json
    """)  # fmt: skip


def test_git_is_read(wrongly):
    assert not wrongly("allow", r"""
        git status -sb --porcelain=v1 -uall
        git --no-pager log -10 --stat --graph --decorate --all
        git log --pretty=format:'%h %an %s' --since='2 weeks ago' --author me --no-merges
        git log -p --follow -- src/a.py
        git log -S x --oneline; git log -L1,2:src/a.py; git log -n5 --format=%H
        git log @{u}..HEAD main...topic HEAD@{1}..HEAD@{2} HEAD^
        git diff
        git diff --cached --name-only --diff-filter=M
        git diff -U10 -w --color=never main..HEAD -- . ':!*.lock' ':(exclude).env'
        git diff --check
        git diff $(git merge-base HEAD main)
        git show --stat HEAD; git show -s --format=%s; git show HEAD; git show HEAD:src/a.py
        git blame -L 1,2 -w src/a.py
        git grep -n x; git grep -e x HEAD -- src
        git branch; git branch -avv; git branch --show-current; git branch --contains HEAD; git branch --list 'f*'
        git tag; git tag -l 'v*' --sort=-v:refname
        git remote; git remote -v; git remote get-url origin
        git stash list; git stash show -p stash@{0}
        git rev-parse --abbrev-ref HEAD; git rev-list --count HEAD; git describe --tags --always
        git ls-files -o --exclude-standard; git ls-tree -r --name-only HEAD; git cat-file -p HEAD
        git ls-files | xargs wc -l
        wc -l $(git ls-files '*.py')
        git shortlog -sne HEAD; git reflog -5; git worktree list; git submodule status
        git config user.name; git config --get user.email; git config --list
        git check-ignore -v .env
        git -C src status
        git -c color.ui=never log -1
        GIT_PAGER=cat git log -1
        git --version
        cd "$(git rev-parse --show-toplevel)" && cat README.md
    """)  # fmt: skip


def test_the_machine_is_asked_about(wrongly):
    assert not wrongly("allow", r"""
        whoami; id -u; uname -a; hostname; nproc; uptime; free -h
        date; date -u +%Y-%m-%d; date -d yesterday
        ps aux | grep python; ps -ef
        which -a git; type ls; command -v node
        python3 --version; node -v; go version; cargo --version; rg --version
        echo $PATH "$HOME" ${USER} $?; printenv PATH
        ls -l $(which git); lsof -i :3000; ss -tlnp; ulimit -n
        sleep 1; seq 3; true; ls --help; dirname $(which git)
    """)  # fmt: skip


def test_shell_constructs_are_followed(wrongly):
    assert not wrongly("allow", r"""
        cd src; cat ../README.md
        cd src || exit 1; cat ../README.md
        (cd src && cat a.py); cat README.md
        cd src && ls 2>/dev/null | head -3 && cat ../README.md
        ls >/dev/null 2>&1 && echo yes >&2 || echo no
        ls &>/dev/null; ls |& cat
        { ls; pwd; } 2>/dev/null | wc -l
        for f in src/*.py; do echo "== $f"; head -3 "$f"; done
        for f in src/*.py; do echo "${f%.py} ${PWD##*/} ${USER:-nobody}"; done
        for d in src app; do [ -d "$d" ] || continue; ls $d; done
        if [ -f .env ]; then echo present; elif test -d src; then ls src; else pwd; fi
        [[ -d src && ! -f x ]] && echo ok
        [ -z "$(git status --porcelain)" ] && echo clean
        while IFS= read -r line; do echo "$line"; done < README.md
        file=src/a.py; cat "$file" $PWD/README.md
        echo "lines: $(wc -l < README.md)" `date` $((6 * 7))
        printf '%s\n' a $'b\tc' '---'; printf -- '---\n'
        ! grep -q x README.md
        ls # and a comment; rm x
        # first⏎ls⏎⏎pwd⏎
        ls \⏎  -l |⏎ wc -l &&⏎ pwd
        cat <<'EOF' | wc -l⏎$(rm x) `rm y`⏎EOF⏎ls
        cat <<EOF⏎in "$HOME"⏎EOF
        wc -w <<< "two words"
        LC_ALL=C sort README.md; env LANG=C sort README.md
        time ls; timeout 5 cat README.md; command ls; nice -n 5 ls
        set -euo pipefail; ls
        echo 'rm -rf / > x $(y)' "it's \$(fine)" \; a=b
    """)  # fmt: skip
