import re
from pathlib import Path

import msgspec.inspect

from app.settings import Settings
from tests.support.clients import all_tools

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "AGENTS.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def setting_names(kind, prefix=""):
    for field in kind.fields:
        inner = getattr(field.type, "type", field.type)
        if isinstance(inner, msgspec.inspect.StructType):
            yield from setting_names(inner, f"{prefix}{field.name}.")
        elif isinstance(getattr(inner, "value_type", None), msgspec.inspect.StructType):
            yield from setting_names(inner.value_type, f"{prefix}{field.name}.NAME.")
        else:
            yield prefix + field.name


def test_the_reference_lists_exactly_the_settings():
    listed = re.findall(r"^\| `([\w.]+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(setting_names(msgspec.inspect.type_info(Settings)))


def test_the_manual_names_every_tool():
    page = (ROOT / "docs/agent.md").read_text()
    assert [name for name in all_tools() if f"`{name}`" not in page] == []


def test_every_source_file_that_a_page_names_exists():
    text = "".join(page.read_text() for page in PAGES)
    named = re.findall(r"`((?:app|agent|index|common|tests)/[\w/.]+)`", text)
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            broken += [] if target.exists() and (not anchor or anchor in anchors) else [(page.name, name, anchor)]
    assert broken == []
