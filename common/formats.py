"""The versions of stored data: a newer format is refused and left unchanged, and an older one is migrated.

Each kind of data has one `Format`, made from its migrations. To change the format, add a migration: that raises the
version. The subclasses differ only in where the version is written. `common.database` has the one for SQLite.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from common.errors import WtermError
from common.folders import save_private

Data = TypeVar("Data")
Value = TypeVar("Value")


class NewerFormat(WtermError):
    pass


class Format(Generic[Data]):
    def __init__(self, *migrations: Callable[[Data], object]) -> None:
        """The first leads from version 1 to 2. Each changes the data in place; one for files must be safe to repeat."""
        self._migrations = migrations
        self.version = 1 + len(migrations)

    def refuse_newer(self, found: int, place: object) -> None:
        if found > self.version:
            raise NewerFormat(f"{place} has format {found}, from a newer wterm. Upgrade to use it.")

    def upgrade(self, data: Data, found: int, place: object, stamp: Callable[[int], object]) -> None:
        """`stamp` records each version that is reached, and `place` names the data in an error."""
        self.refuse_newer(found, place)
        for version, migration in enumerate(self._migrations, 2):
            if version > found:
                migration(data)
                stamp(version)


class _Stamp(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)] = 1


class RecordFormat(Format[dict[str, Any]]):
    """A JSON object or a TOML table with a `version` field. It is migrated in memory, each time that it is read."""

    def upgraded(self, record: dict[str, Any], place: object) -> dict[str, Any]:
        found = msgspec.convert(record, _Stamp, strict=False).version
        self.upgrade(record, found, place, lambda version: record.update(version=version))
        return record

    def decode(self, text: bytes | str, kind: type[Value], place: object) -> Value:
        """Raises msgspec.DecodeError for JSON that is damaged."""
        return msgspec.convert(self.upgraded(msgspec.json.decode(text, type=dict[str, Any]), place), kind)


class FolderFormat(Format[Path]):
    """A folder with its version in a file named `format`."""

    def open(self, folder: Path) -> Path:
        file = folder / "format"

        def stamp(version: int) -> None:
            save_private(file, b"%d" % version)

        if not file.exists():
            stamp(self.version)
        if not (found := file.read_bytes().strip()).isdigit():
            raise WtermError(f"{file} is damaged: it should hold a version number.")
        self.upgrade(folder, int(found), folder, stamp)
        return folder


class NamedFormat(Format[Path]):
    """A file or a folder with its version in its name. A newer one has another name, so it is never opened."""

    def path(self, folder: Path, pattern: str) -> Path:
        """`pattern` has `{}` for the version. Where there is only an older one, that is migrated and renamed."""
        paths = {version: folder / pattern.format(version) for version in range(1, self.version + 1)}
        found = max((version for version, path in paths.items() if path.exists()), default=self.version)
        for version, migration in enumerate(self._migrations[found - 1 :], found):
            migration(paths[version])
            paths[version].rename(paths[version + 1])
        return paths[self.version]
