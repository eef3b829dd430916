"""A results folder as a whole: who may write to it, and what may be dropped from it."""

import contextlib
import errno
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from zoo.interface.errors import BadInput, NoSpace
from zoo.scheduler.messages import Job
from zoo.store.database import FILE, Store, make_folder, open_store


@contextlib.contextmanager
def writing_to(folder: Path, say: Callable[[str], None]) -> Iterator[Store]:
    """One command at a time. The lock is the kernel's, so it ends with its process."""
    make_folder(folder)
    if (folder / FILE).exists():
        with open_store(folder):  # which refuses a newer format before anything is touched
            pass
    lock = filelock.FileLock(folder / ".lock")
    try:
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            say(f"Another zoo command is writing to {folder}. Waiting for it to finish.")
            lock.acquire()
        with open_store(folder, create=True) as store:
            yield store
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise NoSpace(folder, error.strerror) from None
        if error.errno in (errno.EACCES, errno.EROFS):
            raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
        raise
    finally:
        lock.release()


def prune(folder: Path, dry_run: bool, say: Callable[[str], None]) -> int:
    """Drop the runs of every key that is not on the board. Returns how many those are."""
    with open_store(folder):
        pass
    with open_store(folder) if dry_run else writing_to(folder, say) as store:
        matchups = store.matchups()
        keys = {each.key for matchup in matchups for each in matchup.entries}
        keys.update(matchup.survey for matchup in matchups if matchup.survey)
        dropped = [Job(*run) for run in store.outside(keys)]
        provenances = (store.provenances(key=key).items() for key in {job.key for job in dropped})
        surveys = {
            key
            for found in provenances
            for key, provenance in found
            if not provenance.settings["use"]
        }
        if not dry_run:
            store.keep_only(keys)
            for job in dropped:
                (folder / "logs" / Path(job.log).name).unlink(missing_ok=True)
    return sum(job.key not in surveys for job in dropped)
