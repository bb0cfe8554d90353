"""What reaches the model between two steps: the user's messages, what they mention, and our reminders."""

import json
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agent.changes.reads import delivered
from agent.core.context import Context
from agent.core.gate import for_model, run_tool
from agent.core.prompt.builder import Briefing, reminder
from agent.model.entries import Sight, UserEntry
from agent.model.model import Model
from agent.policy.authorize import masker_of, refresh_masker
from agent.protocol.events import Notice
from agent.protocol.prompts import Attachment, Image, Prompt, as_image
from common.errors import WtermError
from common.text import encodable

MOST_MENTIONS = 20

_MENTION = re.compile(r"""(?<!\S)@(?:"([^"\n]+)"|(\S+))""")


async def take_in(context: Context) -> None:
    window = (await context.service(Model).profile()).context_size
    if context.inbox or context.reminders:
        await refresh_masker(context)
    for note in context.service(Briefing).news():
        context.conversation.add(UserEntry("", note))
    while context.reminders:
        context.conversation.add(
            UserEntry("", reminder(context.reminders.pop(0), context.output_limit, masker_of(context).mask))
        )
    while context.inbox:
        attachments, images, sights = await _mentioned(context, context.inbox[0].text)
        prompt = context.inbox.pop(0)
        prompt = replace(prompt, attachments=(*prompt.attachments, *attachments), images=(*prompt.images, *images))
        if prompt.images and not context.sees_images:
            context.emit(Notice("This model takes no images, so it will not see them.", "warning"))
        entry = _entry(context, prompt, window)
        context.conversation.add(replace(entry, sights=delivered(sights, entry.content)))


def keep_unread(context: Context) -> None:
    """The user saw these in the transcript, so after a stop the model reads them with the next prompt."""
    unread, context.inbox[:] = list(context.inbox), []
    for prompt in unread if context.settings.model else ():
        with suppress(WtermError):
            context.conversation.add(_entry(context, prompt, context.output_limit))


def _entry(context: Context, prompt: Prompt, window: int) -> UserEntry:
    if len(prompt.text.encode(errors="replace")) > 2 * window:
        raise WtermError(f"The prompt is too long for this model's context of {window:,} tokens.")
    attachments = prompt.attachments
    share = window // max(1, len(attachments))
    mask = masker_of(context).mask
    parts = [
        f"<attached name={json.dumps(mask(one.label))}>\n{for_model(one.text, share, mask)}\n</attached>"
        for one in attachments
    ]
    for label in [one.label for one in attachments if len(one.text) > share]:
        context.emit(Notice(f"{label} is too long for the model, which gets its head and tail.", "warning"))
    text = encodable(prompt.text) or "(see what is attached)"
    return UserEntry(
        encodable(prompt.typed) or text,
        "\n\n".join([*parts, text]),
        tuple(map(encodable, prompt.labels)),
        tuple(as_image(image.data) for image in prompt.images),
    )


async def _mentioned(context: Context, text: str) -> tuple[list[Attachment], list[Image], list[Sight]]:
    """Each `@path` is read as the model would read it, under the same policy. Other words with an @ are left alone."""
    attachments: list[Attachment] = []
    images: list[Image] = []
    sights: list[Sight] = []
    names = dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(text))
    for name in list(names)[:MOST_MENTIONS]:
        if call := _call_that_reads(context, name):
            result = await run_tool(context, call[0], json.dumps(call[1]))
            attachments.append(Attachment(name, result.text))
            images += result.images
            sights += result.sights
    return attachments, images, sights


def _call_that_reads(context: Context, name: str) -> tuple[str, object] | None:
    if name.startswith("doc:"):
        return "documents", {"action": "read", "name": name.removeprefix("doc:")}
    with suppress(OSError, RuntimeError):  # too long for a path, or `~nobody`
        for place in (context.cwd / Path(name).expanduser(), context.root / name):
            if place.is_file():
                return "read_files", {"files": [{"path": str(place)}]}
    return None
