import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.protocol.prompts import MAX_IMAGE_BYTES, as_image, read_image
from common.errors import WtermError
from common.text import shortened


@given(st.text("ab\n", max_size=200), st.integers(1, 100))
def test_what_is_kept_and_what_is_counted_add_up(text, limit):
    short = shortened(text, limit, hint=lambda offset: f"From {offset}")
    if len(text) <= limit:
        assert short == text
        return
    head, gap, offset, tail = re.split(r"\n\[… (\d+) characters left out\. From (\d+) …\]\n", short)
    assert text.startswith(head)
    assert text[int(offset) + int(gap) :] == tail
    assert len(head) + len(tail) <= limit


def test_lines_stay_whole():
    lines = shortened("".join(f"line {n:03}\n" for n in range(100)), 100).splitlines()
    assert all(re.fullmatch(r"line \d{3}|\[….*…\]", line) for line in lines)


def test_an_image_is_known_by_its_content_and_not_its_name(tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\xff\xd8\xff\xe0 a JPEG")
    assert read_image(tmp_path / "photo.png").media_type == "image/jpeg"


@pytest.mark.parametrize(("start", "size", "why"), [(b"<svg", 9, "not a PNG"), (b"GIF89a", MAX_IMAGE_BYTES, "5 MB")])
def test_what_providers_refuse_is_no_image(start, size, why):
    with pytest.raises(WtermError, match=why):
        as_image(start + bytes(size))
