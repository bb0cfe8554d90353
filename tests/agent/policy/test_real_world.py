from pathlib import Path

import pytest

from agent.policy.real_world import why_real

REAL = """git commit -m x
git add -A && git -c user.name=x commit -qm "a; b"
cd src && git push origin main
cd /tmp/shop/src; git pull --rebase
git checkout -b topic
git switch main
git branch topic
git tag v1
sh -c 'git commit -m x'
sudo apt install jq
env A=1 docker compose up -d
docker run --rm -v .:/app node
gh pr create --fill
npm publish"""
DRAFTED = """git status; git diff; git add -A; git stash; git stash pop; git checkout -- a.py
git branch; git branch -a; git branch --contains HEAD; git tag -l 'v*'; git commit --dry-run
git log --grep commit
echo git commit; grep -r sudo .; cat docker-compose.yml
git init -q /tmp/try && cd /tmp/try && git commit --allow-empty -m x
git -C /tmp/try commit -m x
docker ps; docker compose logs web; gh pr view 3
npm run publish-docs"""


@pytest.mark.parametrize("command", REAL.split("\n") + DRAFTED.split("\n"))
def test_only_what_would_be_pointless_in_a_draft_is_for_the_real_world(command):
    assert bool(why_real(command, Path("/tmp/shop"))) == (command in REAL.split("\n"))
