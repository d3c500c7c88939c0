"""The folder of a run. Unsigned drafts in it give way; signed releases and other people's files never do."""

import datetime
import itertools
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from discreet.model.access import make_folder
from discreet.model.drafts import sweep_drafts
from discreet.model.errors import DiscreetError, InputError, Option, Remedy
from discreet.model.files import PathLike, user_path, writing
from discreet.model.locks import locked
from discreet.model.names import same_name
from discreet.model.wording import listed
from discreet.register.migrations import RESTORE
from discreet.register.register import Register
from discreet.register.releases import Release
from discreet.release.lifecycle.verification import register_of, registered
from discreet.release.record import folder as files
from discreet.release.record.content import Record

_LOCK = ".discreet-run.lock"
_ELSEWHERE = Remedy("Choose another folder with {}.", Option("output"))


def choose_folder(output: PathLike | None, stem: str, population: str, names: Collection[str]) -> Path:
    """The folder given, if it can be used; without one, the first of today's that can."""
    if output is not None:
        _check_usable(folder := user_path(output), population, names)
        return folder
    dated = f"{stem}-{datetime.date.today()}"
    candidates = (Path(dated if count == 1 else f"{dated}-{count}") for count in itertools.count(1))
    return next(each for each in candidates if not os.path.lexists(each) or not _obstacle(each, population, names))


@contextmanager
def reserved(run_folder: Path, population: str, names: Collection[str]) -> Iterator[None]:
    """Keep other runs out of the folder for the block, and remove what killed runs left in it and beside it."""
    make_folder(run_folder)
    with ExitStack() as stack:
        with writing(run_folder):
            is_ours = stack.enter_context(locked(run_folder / _LOCK))
        if not is_ours:
            remedy = Remedy("Wait for it, or choose another folder with {}.", Option("output"))
            raise InputError(f"Another run is writing to {run_folder}.", remedy, where=str(run_folder))
        # A release may have been written or signed here since the folder was chosen.
        _check_usable(run_folder, population, names)
        for folder in (run_folder, run_folder.parent, *_beside(run_folder, _LOCK), *files.release_folders(run_folder)):
            sweep_drafts(folder)
        for unlocked in run_folder.glob(".discreet-????????/files"):
            # Version 1 drafted here, and held no lock.
            shutil.rmtree(unlocked.parent, ignore_errors=True)
        yield


def check_register_stands(register: Register, run_folder: Path) -> None:
    """Refuse to start a new register where releases in or beside the run's folder show that there was one."""
    if register.exists or not isinstance(register.home, Path):
        return
    for neighbour in (run_folder, *_beside(run_folder, files.INDEX)):
        for folder, record in files.readable_records(neighbour):
            if (folder / record.register_folder).resolve() == register.home.resolve() and not register.exists:
                what = f"There is no register in {register.home}, though {folder} was entered in one there."
                raise InputError(what, RESTORE, where=str(register.home))


def clear_drafts(run_folder: Path, names: Collection[str]) -> None:
    """Remove every earlier draft before any new one is made, so that a failed run leaves none looking current."""
    for folder in files.release_folders(run_folder):
        record = files.load_record(folder)
        register = register_of(record, folder, None)
        with writing(folder), register.transaction() if _entered(record, register) else nullcontext():
            _remove_draft(record, folder, register)
    for name, data in itertools.product(names, files.DATA_FOLDERS):
        files.remove_if_empty(run_folder / name / data)
    (run_folder / files.INDEX).unlink(missing_ok=True)


def _remove_draft(record: Record, folder: Path, register: Register) -> None:
    release = _entered(record, register)
    if release and release.is_signed:
        raise InputError(f"{folder} has just been signed.", _ELSEWHERE, where=str(folder))
    stayed, missing = files.delete_ours(folder, _data_files(record))
    if stayed:
        raise InputError(f"Cannot delete {listed(stayed)} in {folder}.", "Close it, and run again.", where=str(folder))
    for name in files.PAPERS:
        (folder / name).unlink(missing_ok=True)
    # A file that was taken out of the folder may have been sent, so its release goes on counting.
    if release and release.last.folder == folder.resolve() and not release.last.files.keys() & missing:
        register.releases.add_event(record.id, files.event("replaced", folder))
    files.remove_if_empty(folder)


def _beside(run_folder: Path, name: str) -> list[Path]:
    """The folders beside a run's that hold a file of this name."""
    with suppress(OSError):
        return [each for each in run_folder.absolute().parent.iterdir() if os.path.lexists(each / name)]
    return []


def _check_usable(run_folder: Path, population: str, names: Collection[str]) -> None:
    if obstacle := _obstacle(run_folder, population, names):
        raise InputError(obstacle, _ELSEWHERE, where=str(run_folder))


def _obstacle(run_folder: Path, population: str, names: Collection[str]) -> str:
    try:
        return next(_obstacles(run_folder, population, names), "")
    except DiscreetError as error:
        return error.what
    except OSError as error:
        return f"Cannot read {run_folder}: {error.strerror}."


def _obstacles(run_folder: Path, population: str, names: Collection[str]) -> Iterator[str]:
    if run_folder.is_file():
        yield f"{run_folder} is a file."
    earlier = files.release_folders(run_folder)
    if (run_folder / files.INDEX).exists() and not files.is_our_index(run_folder / files.INDEX):
        yield f"{run_folder} holds an {files.INDEX} that discreet did not write."
    for folder in (run_folder / name for name in names):
        if folder not in earlier and (folder.is_file() or files.names_in(folder)):
            yield f"{folder} holds files that are no part of a release."
    for folder in earlier:
        record = files.load_record(folder)
        release = _entered(record, register_of(record, folder, None))
        if record.approval or (release and release.is_signed):
            yield f"{folder} is signed, and a signed release is never overwritten."
        if not same_name(record.subject.population, population):
            yield f"{folder} is a release of another population."
        written = _data_files(record)
        found = (name for name in files.names_in(folder) if name not in files.PAPERS)
        if changed := [name for name in found if name not in written or files.hash_of(folder, name) != written[name]]:
            yield f"In {folder}, {listed(changed)} is not as discreet wrote it."


def _data_files(record: Record) -> dict[str, str]:
    return {f"{record.files_are_in}/{name}": digest for name, digest in record.hashes.outputs.items()}


def _entered(record: Record, register: Register) -> Release | None:
    with suppress(DiscreetError):
        return registered(record, register)
    return None
