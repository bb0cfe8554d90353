"""The harmless options of each git subcommand that can be used to only read.

`log` goes over its arguments twice, and the first pass takes the -L in `--grep -L…` for an option. So here even a
pattern may not look like one.
"""

_FORMATS = """--format? --pretty? --date= --abbrev? --no-abbrev --abbrev-commit --no-abbrev-commit --oneline
    --color? --no-color"""

SUMMARIES = "-s --no-patch --check --name-only --name-status --quiet --exit-code"
SHOW_PATCH = """-p -u -U -W -c -L --patch --unified --cc --word-diff --word-diff-regex --color-words --function-context
    --patch-with-stat --patch-with-raw --binary"""

_DIFF = f"""{SUMMARIES} -abpuwzRWD -BCMU? -SGI= --patch --unified? --raw --stat? --numstat --shortstat --dirstat?
    --summary --compact-summary --patch-with-stat --patch-with-raw --stat-width= --stat-count= --full-index --binary
    --minimal --patience --histogram --diff-algorithm= --diff-filter= --word-diff? --word-diff-regex= --color-words?
    --color-moved? --no-renames --find-renames? --find-copies? --find-copies-harder --break-rewrites? --text
    --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines
    --function-context --inter-hunk-context= --no-ext-diff --no-textconv --no-prefix --src-prefix= --dst-prefix=
    --relative? --ignore-submodules? --pickaxe-all --pickaxe-regex --irreversible-delete --default-prefix
    --stat-name-width= --stat-graph-width= --color-moved-ws= --ws-error-highlight= {_FORMATS}"""

_WALK = """-# -iEFPg -n= --max-count= --skip= --since= --after= --until= --before= --author= --committer= --grep=
    --all-match --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --perl-regexp --merges
    --no-merges --min-parents? --max-parents? --first-parent --not --all --branches? --tags? --remotes? --glob=
    --exclude= --reflog --walk-reflogs --cherry --cherry-pick --cherry-mark --left-right --left-only --right-only
    --boundary --ancestry-path? --full-history --simplify-by-decoration --simplify-merges --topo-order --date-order
    --author-date-order --reverse --no-walk? --parents --children --graph --relative-date --source"""

_LOG = f"""{_DIFF} {_WALK} -cm -L= --cc --follow --decorate? --no-decorate --notes --no-notes --mailmap --use-mailmap
    --full-diff --root"""
_REFS = "--contains? --no-contains? --merged? --no-merged? --points-at= --sort= --format= --color? --no-color"

OPTIONS = {
    "log": _LOG,
    "show": _LOG,
    "whatchanged": _LOG,
    "reflog": _LOG,
    "diff": f"{_DIFF} --cached --staged --merge-base --no-index",
    "diff-tree": f"{_DIFF} -rtmc --cc --root --no-commit-id",
    "diff-index": f"{_DIFF} --cached",
    "diff-files": _DIFF,
    "rev-list": f"{_WALK} {_FORMATS} --count --objects",
    "shortlog": f"{_WALK.replace('-n=', '')} -nsec --numbered --summary --email",
    "status": """-sbz -u? --short --branch --long --porcelain? --untracked-files? --ignored? --ignore-submodules?
        --show-stash --ahead-behind --no-ahead-behind --renames --no-renames""",
    "blame": """-bcefklnpstw -CM? -L= --porcelain --line-porcelain --show-email --show-name --root --date= --since=
        --abbrev? --ignore-rev=""",
    "grep": """-# -acEFGhHiIlLnoPpqvwWz -ABCm= -e: --cached --ignore-case --word-regexp --invert-match --line-number
        --extended-regexp --fixed-strings --perl-regexp --files-with-matches --files-without-match --name-only --count
        --only-matching --full-name --heading --break --column --show-function --function-context --context=
        --after-context= --before-context= --max-count= --max-depth= --all-match --and --or --not --quiet --color?
        --no-color --untracked""",
    "ls-files": """-cdikmostuvz -x= --cached --deleted --modified --others --ignored --stage --unmerged --directory
        --no-empty-directory --exclude= --exclude-standard --error-unmatch --full-name --eol --deduplicate --abbrev?""",
    "ls-tree": "-dlrtz --long --name-only --name-status --object-only --full-name --full-tree --abbrev?",
    "cat-file": "-epst",
    "rev-parse": """-q --quiet --verify --short? --abbrev-ref? --symbolic --symbolic-full-name --show-toplevel --git-dir
        --show-prefix --show-cdup --git-common-dir --absolute-git-dir --is-inside-work-tree --is-inside-git-dir
        --is-bare-repository --is-shallow-repository --show-superproject-working-tree --all --branches? --tags?
        --git-path=""",
    "merge-base": "-a --all --is-ancestor --fork-point --octopus --independent",
    "describe": """--all --tags --always --long --contains --exact-match --first-parent --abbrev? --dirty? --match=
        --exclude=""",
    "name-rev": "--name-only --tags --always --no-undefined --refs=",
    "show-ref": "-dq -s? --head --heads --branches --tags --verify --quiet --dereference --hash? --abbrev?",
    "for-each-ref": f"{_REFS} --count=",
    "show-branch": "-ar --all --remotes --list --current --more?",
    "cherry": "-v --abbrev?",
    "count-objects": "-vH --verbose --human-readable",
    "check-ignore": "-nqv --verbose --quiet --non-matching --no-index",
    "check-attr": "-a --all --cached",
    "branch": f"{_REFS} -ailrv --all --remotes --list --verbose --show-current --ignore-case --abbrev? --no-column",
    "tag": f"{_REFS} -il -n? --list --ignore-case --no-column",
    "remote": "-v --verbose --push --all",
    "stash": f"{_DIFF} -# -n= --max-count=",
    "worktree": "-vz --porcelain --verbose",
    "submodule": "--cached",
    "symbolic-ref": "-q --quiet --short",
    "config": """-lz --list --get --get-all --get-regexp --local --global --system --show-origin --show-scope
        --name-only --bool --int --null --all""",
}
