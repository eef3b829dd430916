"""`zoo check`: runs the conformance checks on an agent or an environment, and prints them."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.cli.settings import read_settings

STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


def check_and_show(
    name: str, plugins: Sequence[Path], settings: Sequence[str], skip: Sequence[str], steps: int
) -> bool:
    """Print each finding as it arrives. Return True if none failed."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # as in a run, and before PyTorch is imported
    from zoo.conformance import check

    params = read_settings(settings)
    console, counts = Console(), Counter[str]()
    for finding in check(name, plugins=plugins, params=params, skip=skip, steps=steps):
        counts[finding.status] += 1
        row = Table.grid(padding=(0, 2))
        for width in (11, 7, None):
            row.add_column(width=width, overflow="fold")
        detail = finding.detail + (finding.fix and f"\nFix: {finding.fix}")
        row.add_row(finding.check, Text(finding.status, STYLES[finding.status]), Text(detail))
        console.print(row)
    print(f"\n{name}: {', '.join(f'{counts[each]} {each}' for each in STYLES if counts[each])}")
    return not counts["failed"]
