"""`wterm ask`: one turn, without the UI."""

import argparse
import sys
from pathlib import Path

from agent.core.conversations import store
from agent.core.conversations.database import take_damage_report
from agent.protocol.prompts import Attachment, Prompt, read_image
from app.cli.console_agent import add_approve_option, open_console_agent, run_until_signalled
from app.cli.reporter import TextReporter, print_json
from common.errors import WtermError
from common.project import project_root

MAX_PIPED_BYTES = 10_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what to ask; @PATH attaches a file, /NAME runs a skill")
    parser.add_argument("--model", metavar="M", help="a litellm model name, such as ollama/qwen3")
    add_approve_option(parser)
    parser.add_argument("--plan", action="store_true", help="plan mode: nothing can be changed")
    parser.add_argument("--image", metavar="FILE", type=Path, action="append", default=[], help="attach an image")
    parser.add_argument("--json", action="store_true", help="print one event a line")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--continue", dest="latest", action="store_true", help="go on with the latest conversation")
    earlier.add_argument("--resume", metavar="ID", help="go on with one from `wterm conversations`")
    parser.epilog = "Piped input is context:\n  git diff | wterm ask 'what could this break?'"


def run(arguments: argparse.Namespace) -> int:
    if not arguments.prompt.strip():
        arguments.usage_error("the prompt is empty")
    prompt = Prompt(arguments.prompt, _piped_input(), tuple(map(read_image, arguments.image)))
    return run_until_signalled(_ask(arguments, prompt))


async def _ask(arguments: argparse.Namespace, prompt: Prompt) -> int:
    conversation = arguments.resume
    if arguments.latest:
        if not (stored := store.search(project_root(Path.cwd()))):
            raise WtermError(f"This project has no conversation to continue. {take_damage_report()}".strip())
        conversation = stored[0].id
    emit = print_json if arguments.json else TextReporter()
    flags = {"model": arguments.model, "approve": arguments.approve}
    async with open_console_agent(emit, conversation=conversation, **flags) as agent:
        agent.context.planning = arguments.plan
        return 0 if await agent.session.prompt(prompt) == "done" else 1


def _piped_input() -> tuple[Attachment, ...]:
    if sys.stdin is None or sys.stdin.isatty():
        return ()
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise WtermError(f"The piped input is over the limit of {MAX_PIPED_BYTES // 1_000_000} MB.")
    if b"\0" in data:
        raise WtermError("The piped input is binary or UTF-16. Only UTF-8 text can be context.")
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return (Attachment("piped input", text),) if text.strip() else ()
