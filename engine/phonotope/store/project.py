"""The project file: one zip with datasets, runs, results, takes and the view's state."""

import json
import logging
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from phonotope.base import container
from phonotope.base.atomic import replacing, require_writable, writing
from phonotope.base.memory import require_memory
from phonotope.base.outputs import PROJECT_SUFFIX
from phonotope.errors import InputError
from phonotope.store import links, manifest, schema
from phonotope.store.migration import read_manifest
from phonotope.store.working_copy import Project, ProjectInUseError, take_lock

__all__ = ["SUFFIX", "Project", "ProjectInUseError", "open_project", "save_project"]

SUFFIX = PROJECT_SUFFIX
MAX_BYTES = 20 * 10**9
MANIFEST = "project.json"
STATE = "state.json"
SHARED = "shared"

_COPY_BYTES = 1 << 20
_log = logging.getLogger(__name__)


def open_project(path: str | Path, *, copy: bool = False) -> Project:
    """Open a project of any format version. The caller must close it.

    With `copy`, the file is neither locked nor held open, and the project has no `path`.
    """
    path, project = Path(path).absolute(), Project()
    try:
        with container.reading(path):
            described = attach(project, path, copy=copy)
            archive = project.blobs.archive
            assert archive is not None
            manifest.fill(project, described, path.resolve().parent)
            for name in archive.namelist():
                if name.startswith("files/") and not name.endswith("/"):
                    _unpack(archive, name, project.embedded_path(name.removeprefix("files/")))
            project.saved = manifest.contents(project, described)
        with suppress(InputError):  # A full disk need not keep the user from looking.
            write_state(project, manifest.describe(project))
    except BaseException:
        project.close()
        raise
    return project


def attach(project: Project, path: Path, *, copy: bool) -> schema.Manifest:
    """Have the project read its parts from this file, and return the file's manifest."""
    lock = None if copy else take_lock(path)
    with ExitStack() as on_failure:
        if lock is not None:
            on_failure.callback(lock.release)
        archive, described = _open_verified(path)
        on_failure.pop_all()
    if copy:
        archive.close()
        archive = zipfile.ZipFile(shutil.copyfile(path, project.folder / "copy.zip"))
    project.blobs.archive, project.file_lock = archive, lock
    project.path = None if copy else path
    return described


def save_project(project: Project, path: str | Path) -> None:
    """Write the project to `path`. If this fails, the file and the project are as they were."""
    path = Path(path).absolute()
    with project.saving, writing(path), ExitStack() as on_failure:
        require_writable(path)
        same_file = project.path is not None and _same_file(project.path, path)
        lock = project.file_lock if same_file else None
        if lock is None:
            on_failure.callback((lock := take_lock(path)).release)
        _require_replaceable(path, project.saved.stamp if same_file else None)
        links.record_sources(project, path.resolve().parent)
        described = manifest.describe(project)
        described.stamp = uuid.uuid4().hex
        saved = manifest.contents(project, described)
        parts = {name for run in described.runs for name in run.parts}
        with replacing(path, project.blobs.replace_archive) as temporary:
            _write(project, described, sorted(parts), temporary)
        on_failure.pop_all()
        if project.file_lock not in (None, lock):
            project.file_lock.release()
        project.path = path
        project.file_lock = lock
        project.saved = saved
        project.kept_layers = {}
        _log.info("Saved %s with %d runs", path, len(described.runs))
        # The project is safe by now, even if cleaning up fails.
        with suppress(OSError, InputError):
            write_state(project, described)
            for name in [*parts, "copy.zip"]:
                (project.folder / name).unlink(missing_ok=True)


def write_state(project: Project, described: schema.Manifest) -> None:
    """Leave in the working folder what `recovery` needs. It is read as a `WorkingState`.

    Each shared value has a file of its own, so that a large one is not written with every edit.
    """
    folder = project.folder / SHARED
    with writing(folder):
        folder.mkdir(exist_ok=True)
        for key, value in described.shared.items():
            if not (folder / key).exists():
                with replacing(folder / key) as temporary:
                    temporary.write_text(manifest.as_json(value), encoding="ascii")
        path = str(project.path) if project.path else None
        without_shared = msgspec.structs.replace(described, shared={})
        state = {"manifest": without_shared, "path": path, "saved": project.saved}
        with replacing(project.folder / STATE) as temporary:
            temporary.write_text(manifest.as_json(state), encoding="ascii")
        for file in list(folder.iterdir()):
            if file.name not in described.shared:
                file.unlink()


def _write(project: Project, described: schema.Manifest, parts: list[str], path: Path) -> None:
    """Write the zip: the manifest, the runs' `.npz` files named in `parts`, and embedded files."""
    text = manifest.as_json(described)
    names = [*parts, *project.embedded_files()]
    # A manifest that could not be read back must not take the place of one that can.
    with container.reading("The project in memory"):
        read_manifest(json.loads(text), path)
    sizes = [project.blobs.size(name) for name in names]
    container.require_unpacked_size(len(text) + sum(sizes), "The project", "project", MAX_BYTES)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, size in zip(names, sizes, strict=True):
            try:
                with (
                    project.blobs.open(name) as source,
                    archive.open(name, "w", force_zip64=size > 1 << 30) as member,
                ):
                    shutil.copyfileobj(source, member, _COPY_BYTES)
            except (zipfile.BadZipFile, EOFError) as error:
                raise InputError(
                    "Another program wrote into the project file while it was open, so the runs "
                    "in it cannot be copied. Delete those from this window, and save the rest."
                ) from error


def _open_verified(path: Path, stamp: str | None = None) -> tuple[zipfile.ZipFile, schema.Manifest]:
    """The archive and its manifest. Unless it has a known `stamp`, every checksum is verified."""
    with ExitStack() as on_failure:
        archive = on_failure.enter_context(container.open_zip(path, path, "project", MAX_BYTES))
        values = None
        if MANIFEST in archive.namelist():
            require_memory(12 * archive.getinfo(MANIFEST).file_size, f"Opening {path}")
            values = json.loads(archive.read(MANIFEST))
        described = read_manifest(values, path)
        if described.stamp != stamp and (name := archive.testzip()):
            raise ValueError(f"{name} fails its checksum")
        on_failure.pop_all()
    return archive, described


def _require_replaceable(path: Path, stamp: str | None) -> None:
    """Refuse to overwrite a file that is no project, or that another window has saved since.

    `stamp` is the random mark that this window's last save put into that file, if there was one.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    with _not_overwritten(), container.reading(path):
        if stamp is None:
            open_project(path, copy=True).close()
            return
        archive, described = _open_verified(path, stamp)
        archive.close()
        if described.stamp != stamp:
            raise InputError(f"{path} was saved from elsewhere after this window opened it.")


@contextmanager
def _not_overwritten() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} It was not overwritten; choose another name.") from error


def _unpack(archive: zipfile.ZipFile, name: str, path: Path) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as member, path.open("wb") as file:
            shutil.copyfileobj(member, file, _COPY_BYTES)


def _same_file(first: Path, second: Path) -> bool:
    return first == second or (first.exists() and second.exists() and first.samefile(second))
