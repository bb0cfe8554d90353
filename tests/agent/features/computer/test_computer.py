"""Computer use, on a real window under an Xvfb of the test's own."""

import asyncio
import io
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from agent.features.computer.coordinates import MAX_PIXELS, Monitor
from agent.features.computer.desktop import has_libraries
from agent.protocol.client import Verdict
from agent.protocol.events import Indicator
from tests.support.basics import needs, until, wait_for
from tests.support.chats import chat
from tests.support.clients import workbench
from tests.support.model_server import Reply


@pytest.fixture
def display(monkeypatch):
    if not has_libraries():
        pytest.skip("needs the `computer` extra")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "2560x1440x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
            yield server
        finally:
            server.terminate()


@pytest.fixture
def heard(display, tmp_path):
    """A function that gives the lines which the window has printed."""
    pytest.importorskip("tkinter")
    log, script = tmp_path / "window.log", Path(__file__).with_name("window.py")
    with log.open("w") as output, subprocess.Popen([sys.executable, script], stdout=output) as window:
        try:
            wait_for(lambda: "ready" in log.read_text())
            yield lambda: log.read_text().splitlines()
        finally:
            window.kill()


@asynccontextmanager
async def allowed(project):
    async with workbench(project) as bench:
        bench.context.sees_images = True
        assert (await bench.call("request_computer_use", reason="to look")).ok

        async def use(action, **arguments):
            result = await bench.call("use_computer", action=action, **arguments)
            assert result.ok, result.text
            return result

        yield bench, use


def middle_of(colour, result):
    from PIL import Image, ImageChops

    picture = Image.open(io.BytesIO(result.images[0].data))
    unlike = ImageChops.difference(picture, Image.new("RGB", picture.size, colour)).convert("L")
    box = unlike.point(lambda level: level < 4).getbbox()
    return box and {"x": (box[0] + box[2]) // 2, "y": (box[1] + box[3]) // 2}


pytestmark = [needs("Xvfb"), pytest.mark.skipif(sys.platform == "darwin", reason="it would use the real screen")]


async def test_what_is_seen_in_the_scaled_screenshot_can_be_clicked_scrolled_and_dragged(project, heard):
    async with allowed(project) as (_, use):
        seen = await use("screenshot")
        assert seen.text == "Screenshot, 1280x720."
        square = middle_of("#ff0000", seen)
        assert square == {"x": 1010, "y": 510}

        await use("move", **square)
        await until(lambda: "enter" in heard())
        await use("click", button="right")
        await until(lambda: "click 3" in heard())
        assert middle_of("#0000ff", await use("scroll", down=2)) == square
        await until(lambda: heard().count("click 5") == 2)
        await use("drag", **square, to_x=500, to_y=300)
        await until(lambda: "release 1001 601" in heard())


async def test_typing_reaches_the_window_as_real_keys(project, heard):
    async with allowed(project) as (bench, use):
        await use("click", x=80, y=65)
        await use("type", text="Hi, <World> é!\n")
        await use("key", text="Ctrl+S")
        await until(lambda: "save" in heard())
        assert "text Hi, <World> é!" in heard()
        assert "synthetic" not in heard()
        assert (
            "no key named 'hyperdrive'" in (await bench.call("use_computer", action="key", text="ctrl+hyperdrive")).text
        )
        assert "outside the screenshot" in (await bench.call("use_computer", action="click", x=2000, y=1000)).text


async def test_ending_it_cuts_typing_short_and_needs_new_consent(project, heard):
    async with allowed(project) as (bench, use):
        assert Indicator("computer", "Computer use is on", "/computer-off") in bench.events
        await use("click", x=80, y=65)
        typing = asyncio.create_task(bench.call("use_computer", action="type", text="A" * 5000))
        await until(lambda: "length 3" in heard())
        await bench.command("computer-off")
        assert (await typing).text == "The user ended computer use."
        assert Indicator("computer", "") in bench.events
        assert not (await bench.call("use_computer", action="screenshot")).ok

        await bench.call("request_computer_use", reason="again")
        assert len(bench.client.approvals) == 2
        await use("type", text="z\n")
        [typed] = await until(lambda: [line for line in heard() if line.startswith("text")])
        assert typed.endswith("Az")  # shift was let go
        assert len(typed) < 5000


async def test_it_needs_a_display_a_model_that_sees_and_consent_even_in_the_freest_mode(project, display, monkeypatch):
    async with workbench(project, "all") as bench:
        assert "does not see" in (await bench.call("request_computer_use", reason="x")).text
        bench.context.sees_images = True
        assert "has not allowed" in (await bench.call("use_computer", action="screenshot")).text
        bench.client.answers.append(Verdict("no"))
        assert not (await bench.call("request_computer_use", reason="x")).ok
        assert not (await bench.call("use_computer", action="screenshot")).ok
        monkeypatch.delenv("DISPLAY")
        assert "there is no display" in (await bench.call("request_computer_use", reason="x")).text


async def test_the_user_can_end_it_from_any_window_by_moving_the_pointer_into_the_corner(project, heard):
    async with allowed(project) as (bench, use):
        await use("move", x=0, y=0)
        await use("move", x=5, y=5)
        to_corner = "from pynput import mouse; mouse.Controller().position = 0, 0"
        subprocess.run([sys.executable, "-c", to_corner], check=True)
        assert (await bench.call("use_computer", action="click", x=1010, y=510)).text == "The user ended computer use."
        assert Indicator("computer", "") in bench.events
        assert "enter" not in heard()


async def test_a_model_asks_clicks_and_sees_the_result(project, heard):
    calls = [
        ("request_computer_use", {"reason": "to look"}),
        ("use_computer", {"action": "click", "x": 1010, "y": 510}),
    ]
    async with chat(project, Reply(calls=calls), "Clicked.") as talk:
        await talk.say("click the red square")
        assert talk.client.approvals[0].rationale == "to look"
        assert "data:image/png;base64," in talk.requests[-1].text
        await until(lambda: "click 1" in heard())


async def test_plan_mode_only_looks(project, display):
    async with allowed(project) as (bench, use):
        bench.context.planning = True
        await use("screenshot")
        assert "plan mode" in (await bench.call("use_computer", action="click")).text


@given(st.integers(-4000, 4000), st.integers(1, 8000), st.integers(1, 8000), st.data())
def test_a_pixel_of_the_picture_maps_into_the_part_of_the_screen_that_it_shows(left, width, height, data):
    screen = Monitor(left, 0, width, height)
    across, down = screen.picture_size
    x, y = data.draw(st.integers(0, across - 1)), data.draw(st.integers(0, down - 1))
    assume(x or y)
    real_x, real_y = screen.point(x, y)
    assert across * down <= MAX_PIXELS
    assert x * width // across <= real_x - left < (x + 1) * width / across
    assert y * height // down <= real_y < (y + 1) * height / down
