"""`wterm completion`: a completion script, made from the commands' own parsers."""

import argparse

import shtab

from app.cli.main import COMMANDS, command_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that will read it")
    parser.epilog = """Save it where the shell looks:
  wterm completion bash > ~/.local/share/bash-completion/completions/wterm
  wterm completion zsh  > "${fpath[1]}/_wterm"
  wterm completion fish > ~/.config/fish/completions/wterm.fish"""


def run(arguments: argparse.Namespace) -> int:
    whole, _ = command_parser(None)
    # A folder or a command may come first, which argparse cannot say. Commands are the more use to complete.
    whole._positionals._group_actions.clear()
    whole._actions[:] = [action for action in whole._actions if action.option_strings]
    commands = whole.add_subparsers()
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, parents=[command_parser(name)[0]], add_help=False)
    print(shtab.complete(whole, arguments.shell))
    return 0
