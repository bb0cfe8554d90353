"""The read_files tool: numbered lines of text files, and images, in bounded memory whatever their size."""

import asyncio
import codecs
import difflib
import stat
from pathlib import Path
from typing import BinaryIO

from pydantic import Field, model_validator

from agent.context import Context
from agent.edits.seen import note_seen
from agent.policy.authorize import authorize
from agent.policy.needs import ReadPath
from agent.prompts import MAX_IMAGE_BYTES, Image
from agent.tools.base import Arguments, Result, tool
from index.common.errors import WtermError

MAX_LINE_BYTES = 2_000
MAX_COUNTED_BYTES = 20_000_000  # the lines of a larger file are not counted
_CHUNK = 1 << 20

_IMAGE_TYPES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}
_SPECIAL_FILES = {
    stat.S_IFDIR: "a folder. List it with glob",
    stat.S_IFIFO: "a FIFO (named pipe), not a regular file",
    stat.S_IFSOCK: "a socket, not a regular file",
    stat.S_IFCHR: "a device, not a regular file",
    stat.S_IFBLK: "a device, not a regular file",
}


class FileRange(Arguments):
    path: str
    start_line: int | None = Field(None, ge=0)
    end_line: int | None = Field(None, ge=1)


class ReadArguments(Arguments):
    files: list[FileRange] = Field(min_length=1, max_length=50)

    @model_validator(mode="before")
    @classmethod
    def _admit_shorthand(cls, given: object) -> object:
        """Small models leave out the list, or put bare paths in it."""
        if not isinstance(given, dict):
            return given
        if "files" not in given and "path" in given:
            return {"files": [given]}
        if isinstance(files := given.get("files"), list):
            return given | {"files": [{"path": file} if isinstance(file, str) else file for file in files]}
        return given


@tool(
    kind="read",
    title=lambda arguments: "Read " + ", ".join(file.path for file in arguments.files),
    concurrent=True,
    lean=True,
)
async def read_files(context: Context, arguments: ReadArguments) -> Result:
    """Read text files or images, several in one call. Lines count from 1, and each comes after its number and a tab,
    which are not part of the file."""
    results: list[Result] = []
    room = context.output_limit * 9 // 10 - MAX_LINE_BYTES  # so that the gate never cuts a file's middle
    for position, wanted in enumerate(arguments.files):
        # Each file has its own leave and its own failure, so that one refusal does not lose the others.
        try:
            path = context.resolve(wanted.path)
            await authorize(context, ReadPath(path))
            results.append(await _read(context, path, wanted, room // (len(arguments.files) - position)))
        except (WtermError, OSError, ValueError, RuntimeError) as error:
            results.append(Result(f"{wanted.path}: {getattr(error, 'strerror', None) or error}", ok=False))
        room -= len(results[-1].text)
    images = tuple(image for result in results for image in result.images)
    return Result("\n\n".join(result.text for result in results), any(result.ok for result in results), images=images)


async def _read(context: Context, path: Path, wanted: FileRange, room: int) -> Result:
    try:
        found = path.stat()
    except FileNotFoundError:
        raise WtermError(f"No such file.{_near(context, path)}") from None
    if kind := _SPECIAL_FILES.get(stat.S_IFMT(found.st_mode)):
        raise WtermError(f"It is {kind}.")
    with path.open("rb") as file:
        start = file.read(8192)
        if image_type := _image_type(start):
            _check_image(context, found.st_size)
            image = Image(f"image/{image_type}", start + file.read(MAX_IMAGE_BYTES))
            return Result(f"{context.label(path)}: the image is attached.", images=(image,))
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise WtermError("It is UTF-16 text, and only UTF-8 is read. `iconv -f UTF-16 -t UTF-8` prints it.")
        if b"\0" in start:
            raise WtermError(f"It is a binary file of {found.st_size:,} bytes (or UTF-16 text with no BOM).")
        file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        text = await _numbered(file, found.st_size, wanted, room)
    note_seen(context, path)
    return Result(context.label(path) + text)


def _near(context: Context, path: Path) -> str:
    names = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
    near = difflib.get_close_matches(path.name, names[:2000], n=1)
    return f" Did you mean {context.label(path.parent / near[0])}?" if near else ""


def _image_type(start: bytes) -> str | None:
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "webp"
    return next((name for magic, name in _IMAGE_TYPES.items() if start.startswith(magic)), None)


def _check_image(context: Context, size: int) -> None:
    if not context.sees_images:
        raise WtermError("It is a binary image file, and this model cannot see images.")
    if size > MAX_IMAGE_BYTES:
        raise WtermError(f"The image has {size:,} bytes, over the limit of {MAX_IMAGE_BYTES:,}.")


async def _numbered(file: BinaryIO, size: int, wanted: FileRange, room: int) -> str:
    first, last = wanted.start_line or 1, wanted.end_line or float("inf")
    if last < first:
        raise WtermError("end_line lies before start_line.")
    number, lines = await _skip_lines(file, first - 1), list[str]()
    while number < last and (room > 0 or not lines) and (raw := file.readline(MAX_LINE_BYTES)):
        number += 1
        text = raw.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        if not raw.endswith(b"\n") and (left_out := await _skip_rest_of_line(file)):
            text += f"[… {left_out:,} more bytes on this line]"
        lines.append(f"{number}\t{text}")
        room -= len(lines[-1]) + 1
    if not lines:
        if number:
            raise WtermError(f"It has only {number:,} lines.")
        return " is empty."
    at_end = file.tell() >= size and not file.read(1)
    if at_end and first == 1:
        return "\n".join(["", *lines])
    if not at_end and number < last:
        lines.append(f"[Cut short. Go on with start_line {number + 1}.]")
    if at_end or size <= MAX_COUNTED_BYTES:
        whole = f"of {number + await _skip_lines(file, MAX_COUNTED_BYTES):,}"
    else:
        whole = f"of a file of {size:,} bytes"
    return "\n".join([f", lines {first}-{number} {whole}", *lines])


async def _skip_lines(file: BinaryIO, count: int) -> int:
    """Move past that many lines, or as many as there are, and say how many."""
    skipped, open_line = 0, False
    while skipped < count and (chunk := file.read(_CHUNK)):
        if skipped + (ends := chunk.count(b"\n")) >= count:
            file.seek(-len(chunk.split(b"\n", count - skipped)[-1]), 1)
            return count
        skipped, open_line = skipped + ends, not chunk.endswith(b"\n")
        await asyncio.sleep(0)  # a huge file must not hold up a cancel
    return skipped + open_line


async def _skip_rest_of_line(file: BinaryIO) -> int:
    """Returns the bytes skipped, without the line's ending."""
    skipped = 0
    while piece := file.readline(_CHUNK):
        if piece.endswith(b"\n"):
            return skipped + len(piece.rstrip(b"\r\n"))
        skipped += len(piece)
        await asyncio.sleep(0)
    return skipped
