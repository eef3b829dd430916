"""Machine code on disk.

Numba's own cache numbers a function's files without a lock, so that racing workers can store each
other's code, and it does not notice a change in a function that was inlined. Here each entry is
one file, named by a digest of all that went into it and written atomically.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.cpython import hashing  # noqa: F401  (it defines symbols that cached code may link to)

from zoo.compiler.digest import UNREPEATABLE, digest

COMPILER = Path(__file__).parent
TOOLCHAIN = digest(
    [sys.version, numba.__version__, llvmlite.__version__, np.__version__],
    [hashlib.sha256(file.read_bytes()).digest() for file in sorted(COMPILER.rglob("*.py"))],
)
ABANDONED = 600  # seconds, after which a draft's writer must have been killed


def cache_folder() -> Path:
    return Path(os.environ.get("ZOO_CACHE_DIR") or platformdirs.user_cache_dir("rl-agent-zoo"))


def numba_settings() -> str:
    """All that `NUMBA_*` variables can set, except what only says where and on how many threads."""
    settings = {name: value for name, value in vars(numba.config).items() if name.isupper()}
    return repr(
        [each for each in sorted(settings.items()) if not re.search("THREAD|CACHE", each[0])]
    )


class DiskCache(NullCache):  # type: ignore[misc]
    """The cache of one function, in the shape that Numba's dispatcher expects."""

    def __init__(self, code_digest: str) -> None:
        self.code_digest = code_digest

    def path(self, signature: Any, codegen: Any) -> Path:
        machine = (TOOLCHAIN, numba_settings(), codegen.magic_tuple())
        name = digest(machine, self.code_digest, tuple(signature))
        return cache_folder() / f"{name}.bin"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self.path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        # Numba's own cache also imports all that it would need to compile, which takes far longer.
        rtsys.initialize(context)
        try:
            parts = pickle.loads(payload)
        except ImportError:
            return None  # Numba imports the code's module, and code from `exec` has none
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.lifted or result.library.has_dynamic_globals:
            return  # the code holds addresses in this process
        path = self.path(signature, result.codegen)
        if path.name.startswith(UNREPEATABLE):
            return
        payload = dumps(result._reduce())
        with contextlib.suppress(OSError):  # without a cache, the next process compiles again
            write(path, hashlib.sha256(payload).digest() + payload)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.zoo-draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for other in path.parent.glob("*.zoo-draft"):
        with contextlib.suppress(FileNotFoundError):  # its writer has just finished
            if other.stat().st_mtime < time.time() - ABANDONED:
                other.unlink()
