"""Prints the agent's events: the reply on stdout, and all else on stderr."""

import json
import sys

import msgspec

from agent.protocol import events
from app.cli.console import styled
from common.text import visible


def print_json(event: events.Event) -> None:
    print(json.dumps(msgspec.to_builtins(event)), flush=True)
    if isinstance(event, events.Notice) and event.level == "error":
        print_progress(event)


def print_progress(event: events.Event, source: str = "") -> None:
    line, colour = "", "2"
    match event:
        case events.ChildEvent():
            print_progress(event.event, f"{source}[{event.name}] ")
        case events.ToolStarted():
            line = f"· {event.title}"
        case events.ToolFinished(ok=False):
            line, colour = "  " + event.output.strip().partition("\n")[0][:300], "31"
        case events.Retrying():
            line, colour = f"{event.reason}. Trying again in {event.seconds:g} s.", "33"
        case events.Notice():
            line, colour = event.text, {"info": "0", "warning": "33", "error": "31"}[event.level]
        case events.Suggestion():
            line = f"Next, perhaps: {event.prompt}"
        case events.Indicator(text=text) if text:
            line, colour = f"{text} (ctrl+c ends it)", "33"
    if line:
        print(styled(source + line, colour), file=sys.stderr, flush=True)


class TextReporter:
    """At a terminal the reply streams. In a pipe each response is held until whole, as a retry voids it."""

    def __init__(self) -> None:
        self._streaming = sys.stdout.isatty()
        self._pieces: list[str] = []

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Text):
            self._pieces.append(event.text)
            if self._streaming:
                print(visible(event.text), end="", flush=True)
            return
        if self._pieces and not isinstance(event, events.Thinking | events.ChildEvent):
            text, self._pieces = "".join(self._pieces), []
            if not self._streaming and not isinstance(event, events.Retrying):
                print(visible(text.rstrip("\n")), flush=True)
            elif self._streaming and not text.endswith("\n"):
                print(flush=True)
        print_progress(event)
