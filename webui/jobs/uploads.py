"""From an uploaded table or zip to a source that the catalog can read."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from packlens.errors import SourceError
from packlens.indexer.sources.locations import SUFFIXES
from packlens.records import Progress

MAX_FILES = 500_000
MAX_GROWTH = 20  # Photos do not shrink in a zip, and tables shrink about tenfold.
_ALWAYS_FITS = 50_000_000
_TABLES = (".csv", ".tsv", ".xlsx", ".xml")
_NO_PHOTOS = "was not uploaded. Upload a zip of the table with its photos, or give their URLs in the table"
# Python unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class Upload:
    """A job's upload. `folder` holds nothing else, and the source may read nothing outside it."""

    def __init__(self, job_folder: Path, name: str) -> None:
        self.name, self.folder = name, job_folder.resolve() / "upload"
        suffix = re.search(r"\.[a-z0-9]{1,8}\Z", name.lower())
        self.file = self.folder / f"source{suffix[0] if suffix else ''}"
        self._unpacked = self.folder / "unpacked"

    def open(self) -> IO[bytes]:
        self._require_file()
        return self.file.open("rb")

    def source(self, progress: Progress) -> Path:
        """The table; or of a zip, its one table, or else its folder of photos."""
        self._require_file()
        if self.file.suffix != ".zip":
            return self.file
        if not self._unpacked.exists():
            draft = self.folder / "unpacking"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            unpack(self.file, draft, progress)
            draft.rename(self._unpacked)
        top = _visible(self._unpacked)
        folders, loose = (
            [path for path in top if path.is_dir()],
            [path for path in top if path.name.lower().endswith(SUFFIXES)],
        )
        wrapper = folders[0] if len(folders) == 1 and not loose else None
        if tables := _tables(top) or _tables(_visible(wrapper) if wrapper else []) or _deeper_tables(folders):
            if len(tables) > 1:
                raise SourceError(
                    f"{self.name} holds several tables: {', '.join(t.name for t in tables[:9])}. Keep one."
                )
            return tables[0]
        # Zipping a folder wraps the photos in it, and names the zip after it. Any other folder is a label.
        return wrapper if wrapper and re.match(re.escape(wrapper.name) + r"(?![^\W\d_])", self.name) else self._unpacked

    def plain(self, message: str) -> str:
        """A message in the uploader's terms, without this server's paths."""
        for path, said in ((f"{self._unpacked}/", ""), (self._unpacked, self.name), (self.file, self.name)):
            message = message.replace(str(path), said)
        absent = "is not in the zip" if self.file.suffix == ".zip" else _NO_PHOTOS
        return message.replace(f"{self.folder}/", "").replace("no such file", absent)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _require_file(self) -> None:
        if not self.file.exists():
            raise SourceError(f"{self.name} is no longer on this server. Upload it again.")


def unpack(archive: Path, folder: Path, progress: Progress) -> None:
    """Links become plain files, and `zipfile` writes no more of a member than its declared size."""
    try:
        with _open(archive) as opened:
            members = opened.infolist()
            _check(archive, members, shutil.disk_usage(folder).free)
            for done, member in enumerate(members, 1):
                member.filename = member.filename.replace("\\", "/")
                opened.extract(member, folder)
                progress("Unpacking", done, len(members))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise SourceError(f"{archive}: is no zip, or is damaged.") from error
    except OSError as error:
        raise SourceError(f"{archive}: cannot be unpacked: {error.strerror}.") from error


def _open(archive: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(archive, metadata_encoding="utf-8")  # macOS writes UTF-8 names without saying so.
    except UnicodeDecodeError:
        return zipfile.ZipFile(archive)


def _check(archive: Path, members: list[zipfile.ZipInfo], free: int) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MAX_FILES:
        raise SourceError(f"{archive}: holds more than {MAX_FILES:,} files. Split it.")
    if size > max(_ALWAYS_FITS, MAX_GROWTH * archive.stat().st_size):
        raise SourceError(f"{archive}: would unpack to more than {MAX_GROWTH} times its size.")
    if size > free / 2:
        raise SourceError(f"{archive}: needs more room than the server's disk has to spare.")
    for member in members:
        if PureWindowsPath(member.filename).anchor or ".." in PurePosixPath(member.filename.replace("\\", "/")).parts:
            raise SourceError(f"{archive}: names a file outside its own folder: {member.filename}")
        if member.flag_bits & 1 or member.compress_type not in _METHODS:
            raise SourceError(f"{archive}: has a password or an unusual compression. Make a plain zip.")


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX", "~$")))


def _tables(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in _TABLES and path.is_file()]


def _deeper_tables(folders: list[Path]) -> list[Path]:
    """Those nearest the top. XML among photos is seldom a feed."""
    while folders:
        inside = [path for folder in folders for path in _visible(folder)]
        if tables := [path for path in _tables(inside) if path.suffix.lower() != ".xml"]:
            return tables
        folders = [path for path in inside if path.is_dir()]
    return []
