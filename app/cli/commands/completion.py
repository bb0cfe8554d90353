"""`wterm completion`: a completion script, made from the commands' own parsers."""

import argparse
from typing import Any

import shtab

from app.cli.main import COMMANDS, command_parser


class _OptionsOnly(argparse.ArgumentParser):
    """A folder or a command may come first, which argparse cannot say. Commands are the more use to complete."""

    def add_argument(self, *names: str, **options: Any) -> Any:
        return super().add_argument(*names, **options) if names[0].startswith("-") else None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that will read it")
    parser.epilog = """Save it where the shell looks:
  wterm completion bash > ~/.local/share/bash-completion/completions/wterm
  wterm completion zsh  > "${fpath[1]}/_wterm"
  wterm completion fish > ~/.config/fish/completions/wterm.fish"""


def run(arguments: argparse.Namespace) -> int:
    whole, _ = command_parser(None, _OptionsOnly)
    commands = whole.add_subparsers(parser_class=argparse.ArgumentParser)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, parents=[command_parser(name)[0]], add_help=False)
    print(shtab.complete(whole, arguments.shell))
    return 0
