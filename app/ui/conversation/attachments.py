"""What goes with the next prompt besides its words."""

from agent.protocol.prompts import Attachment, Image, Prompt


class Attachments:
    def __init__(self) -> None:
        self._parts: list[tuple[str, Attachment | Image]] = []

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self._parts]

    def add(self, label: str, part: Attachment | Image) -> None:
        if (label, part) not in self._parts:
            self._parts.append((label, part))

    def drop_last(self) -> None:
        del self._parts[-1:]

    def take(self, text: str) -> Prompt:
        parts, self._parts = [part for _, part in self._parts], []
        attachments = tuple(part for part in parts if isinstance(part, Attachment))
        return Prompt(text, attachments, tuple(part for part in parts if isinstance(part, Image)))

    def restore(self, prompt: Prompt) -> None:
        for attachment in prompt.attachments:
            self.add(attachment.label, attachment)
        for image in prompt.images:
            self.add("image", image)
