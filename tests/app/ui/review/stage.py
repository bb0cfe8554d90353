"""A bare app on which a dialog can be shown, and a desk whose editor is a function."""

import asyncio
from contextlib import asynccontextmanager

from textual.app import App
from textual.events import Key
from textual.keys import _character_to_key

from agent.protocol.terminals import Shell
from tests.support.basics import until


class BareDesk:
    def __init__(self, app, root):
        self.app, self.root = app, root
        self.editor, self.edited, self.prompts, self.attached = None, [], [], []
        self.copied = []
        self.copy = self.copied.append

    async def edit_file(self, path, line=None):
        self.edited.append((path.name, line))
        path.write_bytes(self.editor(path.read_bytes()))

    def shell(self):
        return Shell(str(self.root), {})

    async def panel(self):
        return self

    def submit(self, prompt):
        self.prompts.append(prompt)

    def attach(self, label, text):
        self.attached.append((label, text))

    def focus_prompt(self):
        pass


class Scene:
    def __init__(self, pilot, desk, task):
        self._pilot, self.desk, self.task = pilot, desk, task

    async def resize(self, columns, rows):
        await self._pilot.resize_terminal(columns, rows)

    async def click(self, text):
        y, row = next((y, row) for y, row in enumerate(self.text.split("\n")) if text in row)
        await self._pilot.click(offset=(row.index(text), y))

    async def press(self, *keys):
        """As the pilot does, but without its wait for an idle processor."""
        app = self.desk.app
        for key in keys:
            app.post_message(
                Key(_character_to_key(key), key) if len(key) == 1 else Key(key, " " if key == "space" else None)
            )
            for _ in range(2):
                await self._pilot._wait_for_screen()

    @property
    def strips(self):
        return self.desk.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    async def shows(self, text):
        try:
            await until(lambda: text in self.text, 30)
        except TimeoutError:
            raise AssertionError(f"{text!r} is not in:\n{self.text}") from None

    def style_of(self, text):
        return next(segment.style for strip in self.strips for segment in strip if segment.text == text)


@asynccontextmanager
async def showing(opener, root="/p", size=(80, 24)):
    """Run `opener(desk)`, and wait until what it shows takes keys."""
    app = App(ansi_color=True)
    async with app.run_test(size=size) as pilot:
        desk = BareDesk(app, root)
        task = asyncio.create_task(opener(desk))
        await until(lambda: task.done() or getattr(app.screen, "listening", False))
        await pilot.pause()
        try:
            yield Scene(pilot, desk, task)
        finally:
            task.cancel()
