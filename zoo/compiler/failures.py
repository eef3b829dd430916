"""Why some code did not compile, and where in the user's files."""

import linecache
import re
import traceback
from collections.abc import Iterator
from pathlib import Path

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from zoo.compiler.lowering import Lowered

Place = tuple[Path, int]

STAGE = re.compile(r"Failed in nopython mode pipeline \(.*?\)\s*")
PLACE = re.compile(r'File "(.+?)", line (\d+):|Raised from (.+?) \((\d+)\)')
FOREIGN = re.compile(r"- argument \d+: Cannot determine Numba type of <class '(.+?)'>")
REJECTED = re.compile(r"raised a specific error:\s*\w+: (.*)")
TYPE_NAME = re.compile(r"\b(\w+)_(?:unrepeatable)?[0-9a-f]{32}\b")  # of a lowered class
MACHINERY = (Path(__file__).resolve().parents[1], Path(numba.__file__).resolve().parent)
HINTS = {
    "Untyped global name 'super'": "Compiled code has no super()",
    "Cannot determine Numba type of <class 'function'>": "Put @zoo.compiled on that function",
}


def explain_failure(error: BaseException) -> str | None:
    """The innermost cause and its line. Numba's message leads with every call around them."""
    if not isinstance(error, NumbaError | UnsupportedBytecodeError):
        return None
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if foreign := FOREIGN.search(text):  # the fault is with the plain Python that made the call
        frames = reversed(traceback.extract_tb(error.__traceback__))
        caller = next((f for f in frames if not is_machinery(Path(f.filename).resolve())), None)
        at = f" ({Path(caller.filename).name}, line {caller.lineno})" if caller else ""
        return f"compiled code cannot take a {foreign[1]}{at}. Give it a number or a NumPy array"
    innermost = STAGE.split(text)[-1]
    cause = " ".join(re.split(r"\n\s*\n(?! *>>>)|\n *During: |Raised from", innermost)[0].split())
    if "always.<locals>.choose" in cause and (rejected := REJECTED.search(innermost)):
        cause = f"a method is called with the wrong arguments: {rejected[1]}"
    cause = TYPE_NAME.sub(r"\1", cause)
    hint = next((f". {hint}" for sign, hint in HINTS.items() if sign in cause), "")
    return f"it does not compile{where(text, innermost)}: {cause}{hint}"


def is_machinery(path: Path) -> bool:
    return any(map(path.is_relative_to, MACHINERY))


def where(text: str, innermost: str) -> str:
    """A line for each file outside the host, from the innermost call out."""
    found = (filter(None, groups) for groups in PLACE.findall(innermost))
    places = [(Path(file).resolve(), int(line)) for file, line in found]
    lines: dict[Path, int] = {}
    for path, line in [*overrides_called(text, places[:1]), *places]:
        if not is_machinery(path):
            lines.setdefault(path, line)
    shown = [f"{path.name}, line {line}" for path, line in [*lines.items()] or places[:1]]
    return f" ({', from '.join(shown)})" if shown else ""


def overrides_called(text: str, places: list[Place]) -> Iterator[Place]:
    """A variant's method that takes or returns the wrong thing fails in the code that calls it."""
    for path, line in places:
        called = re.findall(r"self\.(\w+)\(", linecache.getline(str(path), line))
        for lowered in Lowered.__subclasses__():
            if lowered._numba_type_.name in text:
                for method in filter(None, map(vars(lowered._plain).get, called)):
                    code = getattr(method, "__code__", None)
                    if code and (file := Path(code.co_filename).resolve()) != path:
                        yield file, code.co_firstlineno
