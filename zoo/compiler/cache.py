"""Machine code on disk.

Numba's own cache numbers a function's files without a lock, so that racing workers can store each
other's code, and it does not notice a change in a function that was inlined. Here each entry is
one file, named by a digest of all that went into it and written atomically.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from zoo.compiler.digest import digest

TOOLCHAIN = digest(
    [sys.version, numba.__version__, llvmlite.__version__, np.__version__],
    [numba.config.BOUNDSCHECK, int(numba.config.OPT)],
    [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))],
)


def cache_folder() -> Path:
    return Path(os.environ.get("ZOO_CACHE_DIR") or platformdirs.user_cache_dir("rl-agent-zoo"))


class DiskCache(NullCache):  # type: ignore[misc]
    """The cache of one function, in the shape that Numba's dispatcher expects."""

    def __init__(self, code_digest: str) -> None:
        self.code_digest = code_digest

    def path(self, signature: Any, codegen: Any) -> Path:
        name = digest(TOOLCHAIN, self.code_digest, str(signature), codegen.magic_tuple())
        return cache_folder() / f"{name}.bin"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self.path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.lifted or result.library.has_dynamic_globals:
            return  # the code holds addresses in this process
        payload = dumps(result._reduce())
        path = self.path(signature, result.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # without a cache, the next process compiles again
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)
