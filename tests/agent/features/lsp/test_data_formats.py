import pytest

from agent.features.lsp.data_formats import new_data_errors
from agent.protocol.changes import FileChange
from tests.support.basics import write_files
from tests.support.clients import workbench


def errors(name, before, after):
    return new_data_errors(FileChange(f"/p/{name}", before and before.encode(), after.encode()))


@pytest.mark.parametrize(
    ("name", "before", "after", "line"),
    [
        ("a.json", '{"a": 1}', '{"a": 1\n"b": 2}', 2),
        ("A.JSON", "\ufeff[1]\r\n", "\ufeff[\r\n1,]\r\n", 2),
        ("package.json", "{}", "// why\n{}", 1),
        ("a.json", "[]", '["NaN",\nNaN]', 2),
        ("a.json", "[]", "", 1),
        ("a.json", None, '{{"a": {"b": 1}}', 1),
        ("a.json", '{"a": "{{x}}"}', '{"a": "{{x}}" "b": "${y}"}', 1),
        ("a.json", "// why\n[1]", "// why\n[1 2]", 2),
        ("tsconfig.json", "{}", '{/* a\nb */ "a": 1\n"b": 2}', 3),
        ("a.jsonc", "{}", "{,}", 1),
        ("a.yml", "a: 1\n", "a: 1\n  b: 2\n", 2),
        ("a.yaml", "a: 1\n", "a: 1\n---\nb: [\n", 4),
        ("a.yml", "a:\n  b: 1\n", "a:\n\tb: 1\n", 2),
        ("a.yml", "a: &x 1\nb: *x\n", "a: 1\nb: *x\n", 2),
        ("a.yml", "a: 1\n", "a: 1\nb: {a: 1}\na: 2\n", 3),
        ("a.yml", "a: 1\na: 2\n", "a: 1\na: 2\nb: ]\n", 3),
        ("ci.yml", "a: ${{ x }}\n", "a: ${{ x }}\n b: ${{ y }}\n", 2),
        ("a.yml", "a: |\n  {% if x %}\n", "a: |\n  {% if x %}\nb: 'c\n", 4),
        ("a.toml", "a = 1\n", "a = 1\na = 2\n", 2),
        ("Pipfile", "a = 1\n", "a = [1,", 1),
    ],
)
def test_a_break_is_reported_at_its_line(name, before, after, line):
    (error,) = errors(name, before, after)
    assert (error.line, error.message[:9]) == (line, "not valid")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("tsconfig.app.json", "{}", '{\n// why\n"a": ["//", "/*"], /* b */\n}'),
        (".vscode/settings.json", None, "// nothing yet\n"),
        ("a.jsonc", None, "[1, // one\n]"),
        ("a.json", "// why\n[1]", "// why\n[1, 2,]"),
        ("a.json", None, f"[{'9' * 5000}]"),
        ("a.json", None, ""),
        ("a.json", "[1 2]", "\n[1 2 3,"),
        ("a.json", '{"a": 1}', '{"a": {{ count }}, "b": ${PORT}}'),
        ("a.json", None, "[{% for a in b %}{{ a }},{% endfor %}]"),
        ("a.yml", None, "a: !Ref b\n---\n- !!python/name:c\n- !d {e: 1}\n...\n"),
        ("a.yml", None, "a: &x {b: 1}\nc: &x {b: 2}\nd:\n  <<: *x\n  <<: *x\n1: a\n'1': a\n"),
        ("a.yml", "a: 1\n", "{{- if .Values.on }}\na: 1\n{{- else }}\na: 2\n{{- end }}\n"),
        ("a.yml", "a: 1\n", "a: {{ .Name }}-web\nb:\n  {{- toYaml . | nindent 2 }}\n"),
        ("a.yml", "a: 1\n", "a: {{ name }}:{{ tag }}\n"),
        ("a.yml", "a: 1\n", "<% if on %>\na: <%= on ? 1 : 2 %>\n<% end %>\n"),
        ("a.yml", "a: 1\na: 2\n", "b: 1\na: 1\na: 2\n"),
        ("a.toml", "a = 1\n", "a = {{ cookiecutter.a }}\n"),
        ("a.toml", "a = \n", "b = \n"),
        ("a.toml", "\ufeffa = 1\r\n", "\ufeffa = 2\r\n"),
        ("a.json.j2", None, "{"),
    ],
)
def test_no_false_alarm(name, before, after):
    assert errors(name, before, after) == []


async def test_the_review_and_the_model_are_told(project):
    write_files(project, {"a.toml": "a = 1\n"})
    async with workbench(project, "ask") as bench:
        assert "a.toml:1:5: error: not valid TOML" in (await bench.call("edit", path="a.toml", old="1", new="x")).text
        assert ("error", 1) in [(one.kind, one.line) for one in bench.client.reviews[0].findings]


@pytest.mark.parametrize("name", ["a.json", "a.yml", "a.toml"])
async def test_what_is_too_deep_is_not_called_clean(project, name):
    async with workbench(project, "all") as bench:
        content = "a = " * name.endswith("toml") + "[\n" * 200_000
        assert "was not checked" in (await bench.call("write", path=name, content=content)).text
