"""Does one action, read from stdin, and prints the screen afterwards. It runs as a process of its own.

So a lost display cannot end the agent, an action can be cut short, and macOS gets its calls on a main thread.
"""

import io
import json
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

import mss
from PIL import Image

from agent.features.computer.coordinates import ENDED_BY_USER, Monitor
from common.errors import WtermError

SETTLE_SECONDS = 0.4
_MAX_PNG_BYTES = 600_000
_KEY_NAMES = {
    "control": "ctrl",
    "option": "alt",
    "super": "cmd",
    "meta": "cmd",
    "win": "cmd",
    "command": "cmd",
    "return": "enter",
    "escape": "esc",
    "del": "delete",
    "pageup": "page_up",
    "pagedown": "page_down",
    "plus": "+",
    "minus": "-",
}


def main() -> None:
    # A stop takes effect between steps, so that no key or button is left held.
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    request = json.load(sys.stdin)
    with mss.MSS() as grabber:
        monitors = grabber.monitors[1:] or grabber.monitors
        if request["monitor"] > len(monitors):
            raise WtermError(f"There is no monitor {request['monitor']}: there are {len(monitors)}.")
        area = monitors[request["monitor"] - 1]
        monitor = Monitor(area["left"], area["top"], area["width"], area["height"])
        if request["action"] != "screenshot":
            from pynput import mouse  # importing it connects to the display

            pointer = mouse.Controller()
            for _ in _use_keyboard(request) if request["action"] in ("type", "key") else _use_mouse(request, monitor):
                if stops:
                    raise WtermError("The action was stopped.")
                if pointer.position == (monitor.left, monitor.top):
                    sys.exit(ENDED_BY_USER)
            time.sleep(SETTLE_SECONDS)
        shot = grabber.grab(area)
    picture = Image.frombytes("RGB", shot.size, shot.rgb).resize(monitor.picture_size, Image.Resampling.LANCZOS)
    for kind in ("png", "jpeg"):
        picture.save(saved := io.BytesIO(), kind, quality=85)
        if saved.tell() <= _MAX_PNG_BYTES:
            break
    about = {"media_type": f"image/{kind}", "size": picture.size, "monitors": len(monitors)}
    sys.stdout.buffer.write(json.dumps(about).encode() + b"\n" + saved.getvalue())


def _use_mouse(request: dict[str, Any], monitor: Monitor) -> Iterator[None]:
    """Yields before each step."""
    from pynput import mouse

    pointer, button = mouse.Controller(), mouse.Button[request["button"]]
    target = monitor.point(request["to_x"], request["to_y"]) if request["action"] == "drag" else None
    if request["x"] is not None:
        yield
        pointer.position = monitor.point(request["x"], request["y"])
        time.sleep(0.05)  # the window must see the pointer arrive
    yield
    if request["action"] in ("click", "double_click"):
        pointer.click(button, 1 if request["action"] == "click" else 2)
    elif request["action"] == "scroll":
        pointer.scroll(request["right"], -request["down"])
    elif target:
        start = pointer.position
        pointer.press(button)
        for step in range(1, 11):
            pointer.position = tuple(old + (new - old) * step // 10 for old, new in zip(start, target, strict=True))
            time.sleep(0.02)
        pointer.release(button)


def _use_keyboard(request: dict[str, Any]) -> Iterator[None]:
    """Yields before each chord."""
    from agent.features.computer.keyboard import Key, Keyboard

    if request["action"] == "type":
        text = request["text"].replace("\r\n", "\n")
        chords = [[{"\n": "enter", "\t": "tab"}.get(character, character)] for character in text]
    else:
        words = request["text"].lower().replace("++", "+plus").split("+")
        chords = [[_KEY_NAMES.get(word.strip(), word.strip()) for word in words]]
        if unknown := [name for name in chords[0] if len(name) != 1 and name not in Key.__members__]:
            raise WtermError(f"There is no key named {unknown[0]!r}. Examples: ctrl+s, shift+tab, page_down, f5.")
    keyboard = Keyboard()
    for chord in chords:
        yield
        with keyboard.pressed(*(Key.__members__.get(name, name) for name in chord)):
            time.sleep(0.008)


if __name__ == "__main__":
    try:
        main()
    except WtermError as error:
        sys.exit(str(error))
    except Exception as error:
        sys.exit(f"The display cannot be used: {' '.join(str(error).split()) or type(error).__name__}")
