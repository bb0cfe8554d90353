"""What a sandbox lets through, and how to say that to bubblewrap and to Seatbelt."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Confinement:
    """Paths have their links resolved, and need not exist. Each field overrides those above it."""

    temporary: Path
    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    stand_ins: dict[Path, Path] = field(default_factory=dict)  # shown in place of a file. Seatbelt cannot do that


_COVERED = (Path("/tmp"), Path("/var/tmp"), Path("/run"), Path("/dev"))


def bubblewrap_options(confinement: Confinement) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/"]
    options += ["--dev", "/dev", "--proc", "/proc", "--bind", str(confinement.temporary), "/tmp"]
    for folder in (Path("/run"), Path("/var/tmp")):
        if folder.is_dir() and not folder.is_symlink():
            options += ["--tmpfs", str(folder)]
    options += ["--ro-bind-try", "/run/current-system", "/run/current-system"]  # where NixOS keeps its programs
    # Outer folders first, since a mount covers those below it.
    binds = dict.fromkeys(confinement.writable, "--bind-try") | dict.fromkeys(confinement.read_only, "--ro-bind-try")
    for path in sorted(binds):
        options += [binds[path], str(path), str(path)]
    covered: list[Path] = []
    for path in sorted({*confinement.hidden, *_sockets()}):
        in_view = _is_under(path, tuple(binds)) or not _is_under(path, _COVERED)
        if in_view and os.path.exists(path) and not _is_under(path, tuple(covered[-1:])):  # noqa: PTH110
            covered.append(path)
            if path not in confinement.stand_ins:
                options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
    for path, stand_in in confinement.stand_ins.items():
        options += ["--ro-bind", str(stand_in), str(path)]
    for path in filter(Path.is_dir, covered):
        options += ["--remount-ro", str(path)]
    return options


def _is_under(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(map(path.is_relative_to, folders))


def _sockets() -> set[Path]:
    """Those that something listens on. A read-only mount does not keep a command from connecting."""
    try:
        table = Path("/proc/net/unix").read_text(errors="surrogateescape")
    except OSError:
        return set()
    paths = {Path(os.path.realpath(name)) for name in re.findall(r"(?m)^(?:\S+ +){7}(/.*)$", table)}
    return {path for path in paths if os.path.exists(path) and path.is_socket()}  # noqa: PTH110


def seatbelt_profile(confinement: Confinement) -> str:
    """In a profile, the last rule that matches decides."""

    def under(paths: tuple[Path, ...]) -> str:
        return " ".join('(subpath "' + re.sub(r'["\\]', r"\\\g<0>", str(path)) + '")' for path in paths)

    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+)$"))',
        '(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))',
        f"(allow file-write* {under((confinement.temporary, *confinement.writable))})",
        f"(deny file-write* {under(confinement.read_only)})" if confinement.read_only else "",
        f"(deny file-read-data file-write* {under(confinement.hidden)})" if confinement.hidden else "",
    ]
    return "\n".join(filter(None, rules))
