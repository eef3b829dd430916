"""Why some code did not compile."""

import re
from pathlib import Path

from numba.core.errors import NumbaError

STAGE = re.compile(r"Failed in nopython mode pipeline \(.*?\)\s*")
PLACE = re.compile(r'File "(.+?)", line (\d+):')


def explain_failure(error: BaseException) -> str | None:
    """The innermost cause and its line. Numba's message leads with every call around them."""
    if not isinstance(error, NumbaError):
        return None
    innermost = STAGE.split(re.sub(r"\x1b\[[0-9;]*m", "", str(error)))[-1]
    cause = " ".join(re.split(r"\n\s*\n(?! *>>>)|\n *During: ", innermost)[0].split())
    place = PLACE.search(innermost)
    where = f" ({Path(place[1]).name}, line {place[2]})" if place else ""
    return f"it does not compile{where}: {cause}"
