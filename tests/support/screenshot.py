"""A screen as an SVG or, with rsvg-convert, a PNG.

tmux capture-pane -e -N -p | python -m tests.support.screenshot out.png [--light]
"""

import re
import subprocess
import sys
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.color import Color

from app.terminal.ghostty.frames import Frames
from app.terminal.ghostty.screen import Screen
from app.terminal.rows import TAIL

WIDTH, HEIGHT, MARGIN = 9, 19, 12


def _scheme(colours):
    foreground, background, *palette = (tuple(bytes.fromhex(colour)) for colour in colours.split())
    return foreground, background, dict(enumerate(palette))


DARK = _scheme(
    "d8dce4 16181d 23262e e5707a 8cc474 e2bd6f 5c9fe8 c183dc 58b8c4 c4c9d3"
    " 646b7a f08c94 a3d68d efd08f 7db6f5 d3a0e8 7bcfd9 f2f4f8"
)
LIGHT = _scheme(
    "262a31 fbfbfa 262a31 c4303c 2c7a36 946400 1d5fc2 8d3cb5 14788a b9bdc5"
    " 6b717d d9505b 3f9349 b07d0e 3d7bd9 a55bc9 2b92a5 ffffff"
)

# Lines are drawn, not set in type, so that they meet: arms to the left, right, top and bottom.
ARMS = {"─": "lr", "│": "tb", "┌": "rb", "┐": "lb", "└": "rt", "┘": "lt", "├": "rtb", "┤": "ltb", "┬": "lrb"}
ARMS |= {"┴": "lrt", "┼": "lrtb", "╭": "rb", "╮": "lb", "╰": "rt", "╯": "lt"}
STROKES = {"l": f"h-{WIDTH / 2}", "r": f"h{WIDTH / 2}", "t": f"v-{HEIGHT / 2}", "b": f"v{HEIGHT / 2}"}


def _hex(colour):
    return f"#{bytes(colour).hex()}"


def _look(sgr, colours):
    """Foreground, background and the other codes."""
    pair, palette, others = list(colours[:2]), colours[2], set()
    codes = (int(code.partition(":")[0]) for code in sgr.split(";") if code)
    for code in codes:
        if code in (38, 48):
            if next(codes) == 5:
                pair[code == 48] = tuple(Color.from_ansi(next(codes)).get_truecolor())
            else:
                pair[code == 48] = next(codes), next(codes), next(codes)
        elif code // 10 in (3, 4, 9, 10):
            pair[code // 10 in (4, 10)] = palette[code % 10 + 8 * (code >= 90)]
        else:
            others.add(code)
    foreground, background = reversed(pair) if 7 in others else pair
    if 2 in others:
        foreground = tuple(round(0.6 * ink + 0.4 * paper) for ink, paper in zip(foreground, background, strict=True))
    return _hex(foreground), _hex(background), others


def _run(cells, start, y, look, clusters):
    foreground, _, codes = look
    attributes = f'fill="{foreground}"' + ' font-weight="bold"' * (1 in codes) + ' font-style="italic"' * (3 in codes)
    path = f"M{start * WIDTH} {y + HEIGHT - 1.5}h{len(cells) * WIDTH}" if 4 in codes else ""
    for found in re.finditer(rf"[!-~]+|[^ {TAIL}]", cells):
        x, text = (start + found.start()) * WIDTH, clusters.get(start + found.start(), found[0])
        if text in ARMS:
            path += "".join(f"M{x + WIDTH / 2} {y + HEIGHT / 2}{STROKES[arm]}" for arm in ARMS[text])
        else:
            yield f'<text x="{x}" y="{y + 14}" {attributes}>{escape(text)}</text>'
    if path:
        yield f'<path d="{path}" stroke="{foreground}"/>'


def svg(screen, colours=DARK):
    frames, fills, texts = Frames(screen), [], []
    screen.feed(b"\x1b]4;255;#eeeeee\a")  # a palette change marks every row as changed, whoever read them last
    for number, row in enumerate(frames.update()):
        start, y = 0, number * HEIGHT
        for end, pen in row.runs:
            look = _look(pen.sgr, colours)
            if look[1] != _hex(colours[1]):
                size = f'width="{(end - start) * WIDTH}" height="{HEIGHT}"'
                fills.append(f'<rect x="{start * WIDTH}" y="{y}" {size} fill="{look[1]}"/>')
            texts += _run(row.cells[start:end], start, y, look, dict(row.clusters))
            start = end
    if cursor := frames.cursor:
        place = f'x="{cursor.column * WIDTH}" y="{cursor.row * HEIGHT}" width="{WIDTH}" height="{HEIGHT}"'
        fills.append(f'<rect {place} fill="{_hex(colours[0])}" opacity=".6"/>')
    width, height = screen.size[0] * WIDTH + 2 * MARGIN, screen.size[1] * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            ' font-family="DejaVu Sans Mono, Menlo, monospace" font-size="14.95">',
            f'<rect width="100%" height="100%" rx="8" fill="{_hex(colours[1])}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})">',
            *fills,
            *texts,
            "</g></svg>\n",
        ]
    )


def save(screen, path, colours=DARK):
    picture = svg(screen, colours).encode()
    if path.suffix == ".png":
        picture = subprocess.run(["rsvg-convert"], input=picture, capture_output=True, check=True).stdout
    path.write_bytes(picture)


def from_capture(capture):
    lines = capture.removesuffix("\n").split("\n")
    plain = (re.sub(r"\x1b\[[\d;:]*m|\x1b\].*?\x1b\\", "", line) for line in lines)
    screen = Screen(max(80, *map(cell_len, plain)), len(lines))
    screen.feed(("\x1b[?25l" + "\r\n".join(lines)).encode())
    return screen


if __name__ == "__main__":
    save(from_capture(sys.stdin.read()), Path(sys.argv[1]), LIGHT if "--light" in sys.argv else DARK)
