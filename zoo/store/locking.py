"""Lets only one command at a time write to a results folder."""

import contextlib
import errno
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from zoo.interface.errors import BadInput, NoSpace
from zoo.store.database import FILE, Store, make_folder, open_store


@contextlib.contextmanager
def writing_to(folder: Path, say: Callable[[str], None]) -> Iterator[Store]:
    """Lock the folder and open its store. The kernel releases the lock if the process dies."""
    make_folder(folder)
    if (folder / FILE).exists():
        with open_store(folder):  # to refuse a newer format before anything is written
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
