import base64
import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.policy import log
from agent.policy.secrets.masker import Masker
from agent.policy.secrets.shapes import MASK, mask_shapes
from agent.policy.secrets.values import is_secret_name, values_in_command, values_in_file
from agent.protocol.prompts import Attachment
from common.folders import config_dir
from common.text import shortened
from tests.support.basics import git, write_files
from tests.support.chats import chat
from tests.support.clients import workbench

VALUE = "k7Qm2xV9pL4wZ8rT"
PHRASE = "violet harbour lantern"


def mask_in(root, **env):
    masker = Masker(root)
    masker.refresh(env)
    return masker.mask


def commit(root, files):
    write_files(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-m", "more")


SYNTAXES = [
    ("local", "HOST=shown.example\nexport DB_PASSWORD=@ # mine\n"),
    ("local", "HOST=shown.example\nDB_PASS='@'\n"),
    ("local", 'HOST=shown.example\n# API_KEY="@"\n'),
    ("local", 'SIGNING_KEY="first line of it\n@"\nHOST=shown.example\n'),
    ("a.json", '{"Values":{"clientSecret":"@","host":"shown.example"}}'),
    ("a.json", '{\n "apiKeys": [\n  "another one", "@"\n ],\n "host": "shown.example"\n}'),
    ("a.json", '[{"name": "DB_PASSWORD", "value": "@"}, {"name": "HOST", "value": "shown.example"}]'),
    ("a.json", '{"adminPassword": {\n  "value": "@"}, "host": "shown.example"}'),
    ("a.yml", "db:\n  password: @\n  host: shown.example\n"),
    ("a.yml", "db:\n  - password: >-\n      @\n    host: shown.example\n"),
    ("a.yml", "env:\n- name: DB_PASSWORD\n  value: @\n- name: HOST\n  value: shown.example\n"),
    ("a.yml", "environment:\n  - POSTGRES_PASSWORD=@\n  - HOST=shown.example\n"),
    ("a.yml", 'db: {password: "@", host: shown.example}\n'),
    ("a.yml", "npmAuthToken: &token '@'\nhost: shown.example\n"),
    ("a.toml", '[db]\nhost = "shown.example"\n"access-token" = """\n@\n"""\n'),
    ("a.ini", "[db]\nPassword : @ ; mine\nhost = shown.example\n"),
    ("a.tfvars", 'host = "shown.example"\ndb_password = <<-EOT\n  @\n  EOT\n'),
    ("a.tf", 'variable "db_password" {\n  type = string\n  default = "@"\n}\nhost = "shown.example"\n'),
    ("a.xml", "<db><host>shown.example</host><password>\n  @\n</password></db>"),
    ("a.xml", "<db host='shown.example'><Secret><![CDATA[@]]></Secret></db>"),
    ("a.xml", '<db host="shown.example" password="@"/>'),
    ("a.config", '<add key="Smtp:Password" value="@" /><add key="Host" value="shown.example" />'),
    ("a.xml", '<entry key="token">@</entry><entry key="host">shown.example</entry>'),
    ("a.plist", "<key>ApiKey</key>\n<string>@</string><key>Host</key><string>shown.example</string>"),
    ("a.properties", "spring.datasource.password=@\nspring.host=shown.example\n"),
    ("a.properties", "db.password = \\\n    @\nhost=shown.example\n"),
    ("a.py", 'SECRET_KEY = "@"\npassword = read("shown.example")\n'),
    ("a.py", 'SECRET_KEY: str = "@"\nHOST = "shown.example"\n'),
    ("a.php", "define('DB_PASSWORD', '@'); $c = ['host' => 'shown.example'];"),
]


@pytest.mark.parametrize(("name", "layout"), SYNTAXES)
def test_in_an_ignored_file_the_value_of_a_secret_named_key_is_masked(project, name, layout):
    for value, start, ending in [(VALUE, "", "\n"), (PHRASE, "\ufeff", "\r\n")]:
        text = start + layout.replace("@", value).replace("\n", ending)
        write_files(project, {".gitignore": "mine/\n", f"mine/{name}": text})
        mask = mask_in(project)
        assert value not in mask(text)
        assert "shown.example" in mask(text)
        assert mask(text).count("\n") == text.count("\n")
        assert mask(f"it was {value}!") == f"it was {MASK}!"


def test_code_and_references_in_an_ignored_file_stay_whole(project):
    text = 'token = fetch_token(user)\nsecret = var.db_secret\npassword: ${DB_PASSWORD}\n"js-tokens": "^4.0.0"\n'
    write_files(project, {".gitignore": "notes.md", "notes.md": text})
    assert mask_in(project)(text) == text


def test_a_short_password_is_masked_only_beside_its_key(project):
    write_files(project, {".gitignore": "a.yml", "a.yml": "password: tulip\nmax_tokens: 4096\nauth: basic\n"})
    assert mask_in(project)("3:password: tulip\nmax_tokens: 4096\nauth: basic\na tulip") == (
        f"3:password: {MASK}\nmax_tokens: 4096\nauth: basic\na tulip"
    )


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        *((".env", "ANYTHING=@\n"), ("a/b/.env.local", "\ufeffA='@'\r\n"), ("credentials.json", '{"a":{"b":"@"}}')),
        *(("secrets.yaml", "a:\n  - @\n"), ("config/master.key", "@"), ("mine/db_password.txt", "@\n")),
        *((".pgpass", "db:5432:*:app:@\n"), (".netrc", "machine h login me password @\n"), (".npmrc", "//h/:_auth=@")),
        *((".env", "URL=postgres://app:@@@db/app\n"), ("mine/a.json", '{"Db": "Server=h;User Id=u;Password=@;"}')),
        *(("mine/passwords.txt", "first-one\r\n@\r\n"), ("mine/run.sh", "A_TOKEN='@' make deploy")),
        *((".wterm/config.toml", '[team]\nkey = "@"'), (".mcp.json", '{"env": {"A_TOKEN": "@"}}')),
    ],
)
@pytest.mark.parametrize("value", [VALUE, "harbourlantern"])
def test_what_a_secret_file_holds_is_masked_wherever_it_shows(project, name, layout, value):
    text = layout.replace("@", value, 1).replace("@@", "@")
    write_files(project, {".gitignore": "mine/", name: text})
    assert mask_in(project)(f"login failed for {value}.") == f"login failed for {MASK}."


@pytest.mark.parametrize("value", ["{k7Qm2xV9}", "[k7Qm2xV9]", "<k7Qm2xV9>", "%sk7Qm2xV9", "k7Qm(2xV9)", "k7Q'm2#x;V9"])
def test_a_password_may_look_like_a_template_or_code(project, value):
    write_files(project, {".gitignore": "local", "local": f"PASSWORD={value}\n"})
    assert mask_in(project)(f"bad: {value}") == f"bad: {MASK}"


def test_our_own_keys_are_masked(project):
    write_files(config_dir(), {"config.toml": f'[team]\nkey = "{PHRASE}"\ntoken = "{VALUE}"\nurl = "http://team.test"'})
    write_files(config_dir(), {"credentials.json": '{"version": 1, "keys": {"groq": "made-up-words"}}'})
    mask = mask_in(project, WTERM_TEAM_KEY="another team phrase")
    said = mask(f"{PHRASE}, {VALUE}, made-up-words, another team phrase, wtt_{'3f' * 32}, http://team.test")
    assert said == f"{MASK}, " * 5 + "http://team.test"


def test_secret_named_variables_are_masked_and_no_others(project):
    (key := project / "key-file").touch()
    hidden = {"PGPASSWORD": "pa ss!word", "MY_SECRET": PHRASE, "DATABASE_URL": f"mysql://u:{VALUE}@h/d"}
    plain = {"PWD": "/not/there/now", "SSH_AUTH_SOCK": "/run/agent.1", "DEPLOY_KEY": str(key), "AUTHOR": "Someone Else"}
    mask = mask_in(project, **hidden, **plain)
    assert mask(f"pa ss!word {PHRASE} {VALUE}") == f"{MASK} {MASK} {MASK}"
    assert mask(json.dumps(plain)) == json.dumps(plain)


def test_names_that_only_tell_of_a_secret_are_no_secret_names():
    secret = "DB_PW apiKey AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE _authToken SSHPASS SLACK_WEBHOOK_URL jwt.secret2"
    plain = "password_file TOKEN_URL max_tokens PUBLIC_KEY author keyboard passenger TOKENIZERS_PARALLELISM client_id"
    assert list(filter(is_secret_name, f"{secret} {plain}".split())) == secret.split()


def test_a_value_is_known_in_the_spellings_that_programs_give_it(project):
    write_files(project, {".env": 'A="q\\"uo/te é-9x"\nURL=redis://:p%40ss-w0rd@h\n'})
    text = 'q"uo/te é-9x q\\"uo/te \\u00e9-9x p@ss-w0rd p%40ss-w0rd'
    assert mask_in(project)(text) == " ".join([MASK] * 4)


def test_a_value_that_is_committed_in_an_ordinary_file_is_no_secret(project):
    commit(project, {"app.py": 'BUCKET = "shop-uploads"', "prod.env": f"A={PHRASE}", "billing-api/a": ""})
    write_files(project, {".env": f"A=shop-uploads\nB={PHRASE}\nC={VALUE}\nD=billing-api\nE=development"})
    write_files(project, {"app.py": f"# {VALUE}"})
    git(project, "add", "app.py")
    mask, text = mask_in(project), f"shop-uploads billing-api development {PHRASE} {VALUE}"
    assert mask(text) == f"shop-uploads billing-api development {MASK} {MASK}"
    git(project, "commit", "-m", "publish it")
    assert mask(text).endswith(VALUE)


def test_a_plain_word_that_is_committed_in_an_address_is_an_example(project):
    commit(project, {"a.py": f"ftp://guest:welcome@h ftp://me:{VALUE}@h"})
    said = mask_in(project)(f"ftp://guest:welcome@h ftp://me:{VALUE}@h ftp://me:lantern@h")
    assert said == f"ftp://guest:welcome@h ftp://me:{MASK}@h ftp://me:{MASK}@h"


def test_a_folder_that_is_no_repository_has_secrets_too(tmp_path):
    write_files(tmp_path, {".env": f"A={VALUE}", ".gitignore": "a.ini", "a.ini": f"password={PHRASE}"})
    assert mask_in(tmp_path)(f"{VALUE} {PHRASE}") == f"{MASK} {MASK}"


def test_in_the_home_folder_only_its_own_files_are_read(home):
    write_files(home, {".netrc": f"machine h password {VALUE}", "work/.env": f"A={PHRASE}"})
    assert mask_in(home)(f"{VALUE} {PHRASE}") == f"{MASK} {PHRASE}"


def test_a_worktree_has_the_secrets_of_its_project_too(project, tmp_path):
    write_files(project, {".env": f"A={VALUE}"})
    write_files(tmp_path / "copy", {".env": f"A={PHRASE}"})
    masker = Masker(tmp_path / "copy", Masker(project))
    masker.refresh()
    assert masker.mask(f"{VALUE} {PHRASE}") == f"{MASK} {MASK}"


def test_a_stashed_version_of_a_secret_file_is_masked(project):
    commit(project, {"prod.env": "A=1"})
    write_files(project, {"prod.env": f"A={PHRASE}"})
    git(project, "stash")
    assert mask_in(project)(PHRASE, "git stash show -p") == MASK


def test_a_fifo_and_a_loop_of_links_are_passed_over(project):
    os.mkfifo(project / ".env")
    (project / "a.key").symlink_to("a.key")
    assert mask_in(project)("text") == "text"


def test_changes_are_noticed(project):
    write_files(project, {"deep/er/a": "", "mine.ini": "password=third-made-up"})
    masker = Masker(project)
    masker.refresh()
    for name, text, value in [
        ("deep/er/.env", "A=first-made-up", "first-made-up"),
        ("deep/er/.env", "A=other-made-up", "other-made-up"),
        (".gitignore", "*.ini", "third-made-up"),
        ("deep/new.ini", "token=later-made-up", "later-made-up"),
    ]:
        assert masker.mask(value) == value
        write_files(project, {name: text})
        masker.refresh()
        assert masker.mask(value) == MASK


@pytest.mark.parametrize("others", [0, 600])
def test_a_value_that_was_cut_is_masked(project, others):
    long = base64.b64encode(random.Random(1).randbytes(45)).decode()
    write_files(project, {".env": f"A={long}\n" + "".join(f"B{n}=filler-{n:04}\n" for n in range(others))})
    mask = mask_in(project)
    assert mask(f"x {long[:30]}[… 30 more bytes on this line]\n…{long[20:]} y").count(MASK) == 2
    assert long[:12] not in mask(shortened(long * 9, 100))


async def test_a_value_that_a_command_has_just_written_or_removed_is_masked(project):
    write_files(project, {".env": f"A={PHRASE}\n", ".gitignore": "*.ini"})
    async with workbench(project, "all") as bench:
        removed = await bench.call("run_command", command="cut -d= -f2 .env; rm .env")
        made = await bench.call("run_command", command="mkdir a; echo token=x$$y$$z$$ > a/b.ini; cut -d= -f2 a/b.ini")
    assert removed.text == made.text == f"{MASK}\n[exit status 0]"


@pytest.mark.parametrize("command", ["git show HEAD~:prod.env", "git log -p | grep -F =", "./history"])
async def test_what_a_secret_file_once_held_is_masked(project, command):
    commit(project, {"prod.env": f"A={PHRASE}\n", "history": "git log -p"})
    (project / "history").chmod(0o755)
    (project / "prod.env").unlink()
    commit(project, {})
    async with workbench(project, "all") as bench:
        said = (await bench.call("run_command", command=command)).text
    assert f"A={MASK}" in said
    assert PHRASE not in said


async def test_an_attachment_and_its_name_are_masked(project):
    write_files(project, {".env": "A=violet-lantern"})
    command = "$ PGPASSWORD=made-up-words psql"
    async with chat(project, "ok") as talk:
        await talk.say("why?", attachments=(Attachment(command, f"{command}\nno role violet-lantern"),))
    assert talk.requests[0].text.count(MASK) == 3


async def test_diffs_and_the_decision_log_are_masked(project):
    write_files(project, {".env": f"A={PHRASE}\nB=1\n"})
    async with workbench(project, "all") as bench:
        edited = await bench.call("edit", path=".env", old="B=1", new="B=2")
        await bench.call("run_command", command=f"PGPASSWORD=made-up-words true '{PHRASE}'")
    assert f"A={MASK}" in edited.diff
    assert (project / ".env").read_text() == f"A={PHRASE}\nB=2\n"
    assert f"PGPASSWORD={MASK} true '{MASK}'" in log.latest(project, 1)


@pytest.mark.parametrize("dress", ["{}", "  {}\r", '"{}\\n" +'])
async def test_the_inner_lines_of_a_key_are_masked_and_other_base64_is_not(project, dress):
    body, picture = (base64.encodebytes(random.Random(seed).randbytes(400)).decode().split() for seed in (1, 2))
    lines = ["-----BEGIN EC " + "PRIVATE KEY-----", *body, "-----END EC PRIVATE KEY-----"]
    commit(project, {"deploy.txt": "\n".join(map(dress.format, lines)), "picture.txt": "\n".join(picture)})
    async with workbench(project) as bench:
        key = await bench.call("read_files", files=[{"path": "deploy.txt", "start_line": 3, "end_line": 5}])
        other = await bench.call("read_files", files=["picture.txt"])
    assert key.text.count(MASK) == 3
    assert MASK not in other.text


@pytest.mark.parametrize(
    "layout",
    [
        *(
            "export API_TOKEN=@",
            "PGPASSWORD='@' psql",
            "tool --password @ -v",
            "tool --api-key=@",
            "set -x MY_SECRET @",
        ),
        *("mysql -u me -p@ db", "curl -u me:@ h", "curl -H 'X-Api-Key: @' h", "docker login -u me -p @"),
    ],
)
def test_a_secret_on_a_command_line_is_masked_there_and_in_its_output(project, layout):
    command, mask = layout.replace("@", "harbourlantern"), mask_in(project)
    assert mask(f"$ {command}\nwrong: harbourlantern") == f"$ {layout.replace('@', MASK)}\nwrong: {MASK}"


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p some/folder",
        "A_TOKEN=$(cat token) make",
        "sort --key=2,2 file",
        "login --password-stdin registry.test",
    ],
)
def test_other_commands_stay_whole(project, command):
    assert mask_in(project)(command, command) == command


@pytest.mark.parametrize(
    "layout",
    [
        *("amqp://u:{}@h", "redis://:{}@h:6379/0", "https://{}@h/a.git", "https://{}:x-oauth-basic@h", "u:{}@tcp(h)/d"),
        *(
            "jdbc:mysql://h/d?password={}&ssl=1",
            "Server=h;Pwd={};",
            "Server=h,1; User Id=u; Password={}",
            "Pwd={};Uid=u",
            "host=h password={} a=b",
        ),
        *("jdbc:oracle:thin:u/{}@h", "https://h/a?x=1&access_token={}", "mongodb+srv://u:{}@h/?a=b"),
    ],
)
def test_a_connection_string_shows_all_but_its_password(layout):
    assert mask_shapes(layout.format(VALUE)) == layout.format(MASK)


@pytest.mark.parametrize("password", ["a@b#c", "ab/cd+ef9=", "x:y?z"])
def test_a_password_may_hold_signs(password):
    assert mask_shapes(f"postgres://me:{password}@db/app") == f"postgres://me:{MASK}@db/app"


@pytest.mark.parametrize(
    "text",
    [
        *("docker://alpine:3.20@sha256:77aa", "http://h:8080?to=a@b.test", "http://[::1]:80/@a", "ssh://git@h:22/a"),
        *("postgres://postgres:postgres@db", 'f"mysql://{user}:{password}@{host}"', "amqp://%s:%s@%s", "?password=$1"),
        *(
            "connect(host=host, password=password)",
            "'a=1&password=' + password",
            "host=h, password=given",
            "b'user=a&password=secure'",
            "AKIAIOSFODNN7EXAMPLE",
        ),
        *("ghp_" + "x" * 36, "https://a-long-name-of-a-team@dev.test/a", "a=1;password=read_password(prompt);"),
    ],
)
def test_what_only_looks_like_a_secret_is_shown(text):
    assert mask_shapes(text) == text


PIECES = ["password", "key", "name", "value", "=", ":", '"', "'", "\n", "\r", " ", "<", ">", "[", "]", "{", "}", "|"]


@given(st.lists(st.sampled_from([*PIECES, "\\", "\\ud800", "%ff", "- ", "#", "é", VALUE]), max_size=30).map("".join))
def test_any_text_can_be_read_and_no_value_spans_lines(text):
    values = [*values_in_file("token", text.encode(), is_secret=True), *values_in_command(text)]
    assert all(value.text and "\n" not in value.text for value in values)
