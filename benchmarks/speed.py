"""Times zoo beside its peers on one core, and writes the table into docs/speed.md.

    python benchmarks/speed.py [--repeats N] [--print-only] [ROW ...]

Rows that are not chosen, or that fail, keep their lines on the page.
"""

import argparse
import platform
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path

import dqn_rows
import engine_rows
from measuring import keep_to_one_core

ROWS = dqn_rows.ROWS | engine_rows.ROWS
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
BEGIN, END = "<!-- benchmarks/speed.py writes from here -->", "<!-- to here -->"
HEADER = [
    "| row | workload | zoo | peer | its speed | figure (range) | target | met |",
    "| :-- | :-- | --: | :-- | --: | --: | --: | :-- |",
]


def processor():
    facts = Path("/proc/cpuinfo")
    named = facts.exists() and re.search(r"model name\s*: (.*)", facts.read_text())
    name = named[1] if named else platform.processor() or platform.machine()
    return f"{name}, {'with' if dqn_rows.has_avx512() else 'without'} AVX-512"


def line_of(row, measured):
    cells = measured.workload, measured.ours, measured.peer, measured.theirs, measured.figure
    met = "" if measured.met is None else "yes" if measured.met else "**no**"
    return f"| `{row}` | {' | '.join(cells)} | {measured.target} | {met} |"


def write(row, lines):
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(BEGIN)
    block, _, after = rest.partition(END)
    kept = {name: re.findall(rf"^\| `{name}` .*", block, re.MULTILINE) for name in ROWS}
    table = [line for each in (kept | {row: lines}).values() for line in each]
    block = "\n".join([BEGIN, "", f"Processor: {processor()}.", "", *HEADER, *table, "", END])
    PAGE.write_text(before + block + after, encoding="utf-8")


def measure(row, repeats):
    """The row's lines, or None if it failed: the other rows are still worth having."""
    try:
        return [line_of(row, measured) for measured in ROWS[row](repeats)]
    except subprocess.CalledProcessError as error:
        print(error, (error.stderr or b"").decode(), sep="\n", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    keep_to_one_core()

    print(*HEADER, sep="\n", flush=True)
    failed = []
    for row in options.rows or ROWS:
        began = time.perf_counter()
        if (lines := measure(row, options.repeats)) is None:
            failed.append(row)
            continue
        print(*lines, sep="\n", flush=True)
        print(f"{row} took {time.perf_counter() - began:.0f} s", file=sys.stderr)
        if not options.print_only:
            write(row, lines)
    if failed:
        sys.exit(f"These rows failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
