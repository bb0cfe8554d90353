"""Confines a command: it writes only to the project and a private temporary folder, and has no network or secrets."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import structs

from agent.policy.places import GUARDED, PACKAGE_FOLDERS, entries_under, leads_to_folder, real_path
from agent.policy.sandbox.confinement import Confinement, bubblewrap_options, seatbelt_profile
from agent.policy.sandbox.tracked_secrets import stand_ins
from agent.protocol.terminals import Launch
from common.errors import WtermError
from common.folders import cache_dir, config_dir, data_dir, private, runtime_dir, state_dir
from common.programs import system_program
from common.project import holds_home
from common.secret_files import STORES, is_secret, is_secret_place, is_secret_project_file, secrets_named_in
from common.watchdog import Watchdog

MAX_SURVEY_SECONDS = 20
MAX_MOUNTS = 2_000

_SEATBELT = "/usr/bin/sandbox-exec"
_LEAD_OUTSIDE = {"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "XDG_RUNTIME_DIR"}


def why_no_sandbox(root: Path) -> str | None:
    if holds_home(root):
        return "the project is the whole home folder"
    if sys.platform == "darwin":
        return _why_it_fails((_SEATBELT, "-p", "(version 1)(allow default)", "/usr/bin/true"))
    if not (program := _bubblewrap(root)):
        return "bubblewrap is not installed"
    return _why_it_fails((program, *bubblewrap_options(Confinement(Path("/tmp"))), "/bin/sh", "-c", ":"))


def _bubblewrap(root: Path) -> str | None:
    return system_program("bwrap", root, os.environ.get("PATH", ""))


@cache
def _why_it_fails(trial: tuple[str, ...]) -> str | None:
    try:
        done = subprocess.run(
            trial, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=20, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return f"it cannot start here ({done.stderr.strip()})" if done.returncode else None


class Sandbox:
    """One conversation's sandbox. Its commands share the temporary folder. `root` may be a worktree of `project`."""

    def __init__(self, root: Path, project: Path, mask: Callable[[str], str]) -> None:
        self._root, self._project, self._mask = root, project, mask
        self._folder = Path(tempfile.mkdtemp(prefix="wterm-sandbox-")).resolve()
        self._temporary = private(self._folder / "tmp")  # commands can write only this part of it
        self._placeholder = root / ".wterm"
        self._cleanups = [Watchdog('chmod -R u+rwx "$1"; rm -rf "$1"', self._folder)]

    async def confine(self, launch: Launch, also_writable: Sequence[str]) -> Launch:
        confinement = await asyncio.to_thread(self._survey, launch, also_writable)
        if sys.platform == "darwin":
            wrapper, temporary = [_SEATBELT, "-p", seatbelt_profile(confinement)], self._temporary
        else:
            options, temporary = bubblewrap_options(confinement), Path("/tmp")
            wrapper = [str(_bubblewrap(self._root)), *options, "--chdir", launch.cwd, "--"]
        env = {name: value for name, value in launch.env.items() if name not in _LEAD_OUTSIDE}
        env |= {"TMPDIR": str(temporary), "XDG_CACHE_HOME": str(temporary / "cache"), "WTERM_SANDBOX": "1"}
        return structs.replace(launch, argv=[*wrapper, *launch.argv], env=env)

    def _survey(self, launch: Launch, also_writable: Sequence[str]) -> Confinement:
        root, home = self._root, Path.home()
        if sys.platform != "darwin" and not os.path.lexists(self._placeholder):
            with suppress(OSError):  # only what exists can be mounted read-only
                self._placeholder.mkdir()
                self._cleanups.append(Watchdog('rmdir "$1"', self._placeholder))
        secrets, repositories = _find_protected(root)
        named = (real_path(Path(launch.cwd), word) for word in secrets_named_in(launch.title))
        secrets += filter(is_secret_place, named)
        if self._project != root:
            secrets += _find_protected(self._project)[0]
        # Guarding the folder around a settings file keeps it from being renamed, and then replaced.
        guarded = [*(root / name.partition("/")[0] for name in GUARDED), *(root / name for name in GUARDED)]
        hidden = [*secrets, *(home / store for store in STORES), *filter(is_secret_place, home.glob("*"))]
        hidden += [config_dir() / "credentials.json", data_dir(), state_dir(), cache_dir(), runtime_dir()]
        hidden += [Path("/etc/shadow"), Path("/etc/gshadow")]
        writable = [root, *(real_path(root, folder) for folder in also_writable)]
        # Programs that the shell can run stay in reach, even from the /tmp that we cover.
        tools = [Path(name) for name in (launch.env.get("VIRTUAL_ENV", ""), *launch.env["PATH"].split(":"))]
        guarded += [path for path in tools if path.parent.is_relative_to("/tmp") and not path.is_relative_to(root)]
        to_hide = tuple(path for path in _real(hidden) if not root.is_relative_to(path))
        in_project = [path for path in to_hide if path.is_relative_to(root) or path.is_relative_to(self._project)]
        return Confinement(
            self._temporary,
            writable=_real(writable),
            read_only=_real([*guarded, *repositories, *_shared_git_folder(root), config_dir()]),
            hidden=to_hide,
            stand_ins={} if sys.platform == "darwin" else stand_ins(in_project, self._folder, self._mask),
        )

    async def aclose(self) -> None:
        for cleanup in self._cleanups:
            await asyncio.to_thread(cleanup.run_now)


def _real(paths: list[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))


def _shared_git_folder(root: Path) -> list[Path]:
    """A linked work tree keeps its repository elsewhere, which may be in the /tmp that we cover."""
    if not (root / ".git").is_file():
        return []
    folder = root / (root / ".git").read_text(errors="surrogateescape").removeprefix("gitdir:").strip()
    if not (folder / "HEAD").is_file():
        return []
    return [folder.parent.parent if folder.parent.name == "worktrees" else folder]


def _find_protected(root: Path) -> tuple[list[Path], list[Path]]:
    """The project's secret files, and each `.git` in it."""
    secrets, repositories = list[Path](), list[Path]()
    deadline = time.monotonic() + MAX_SURVEY_SECONDS

    def is_searched(entry: os.DirEntry[str]) -> bool:
        is_folder = entry.is_dir(follow_symlinks=False)
        return is_folder and entry.name not in (".git", *PACKAGE_FOLDERS) and not _holds_secrets(entry)

    for entry in entries_under(root, is_searched):
        if entry.name == ".git":
            repositories.append(Path(entry.path))
        if _holds_secrets(entry):
            secrets.append(Path(entry.path))
        if time.monotonic() > deadline or len(secrets) + len(repositories) > MAX_MOUNTS:
            raise WtermError("The project is too large for its secret files to be hidden. Set outside_sandbox.")
    return secrets, repositories


def _holds_secrets(entry: os.DirEntry[str]) -> bool:
    if leads_to_folder(entry):
        return is_secret(f"{entry.path}/file")
    return is_secret_project_file(entry.path)
