"""The tables of docs/leaderboard.md, which has the commands that train for them.

python benchmarks/classic_board.py CLASSIC HALF_BUDGET ADDITIONS
"""

import re
import sys
import warnings

import numpy as np
from scipy.stats import ttest_1samp, ttest_ind

import zoo

AGENT, BASELINE = "dqn", "sb3-dqn"
SWITCHES = ("double", "dueling", "per")


def show(*rows):
    for cells in (rows[0], [":--", *["--:"] * (len(rows[0]) - 1)], *rows[1:]):
        print("|", " | ".join(re.sub(r"-(?=\d)", "−", cell) for cell in cells), "|")
    print()


def row_of(table, label):
    return next(row for row in table.rows if row.agent == label)


def normalised(table, label):
    return table.scale.normalise(table.runs[label].numbers["final"])


def against_the_baseline(board):
    yield "matchup", AGENT, BASELINE, "difference", "on all seeds", "on shared seeds"
    for name, table in board.items():
        ours, span = row_of(table, AGENT), table.scale.ceiling - table.scale.floor
        samples = normalised(table, AGENT), normalised(table, BASELINE)
        welch = ttest_ind(*samples, equal_var=False).confidence_interval()
        paired = ours.difference_low / span, ours.difference_high / span
        means = (f"{each.mean():.2f}" for each in samples)
        difference = f"{samples[0].mean() - samples[1].mean():+.2f}"
        yield name, *means, difference, *(f"[{a:.3f}, {b:.3f}]" for a, b in (welch, paired))


def on_half_the_budget(half, board):
    yield "matchup", f"{AGENT}, half", "time", f"{BASELINE}, whole", "time", "ratio of times"
    for name, table in half.items():
        ours, theirs = pair = row_of(table, AGENT), row_of(board[name], BASELINE)
        cells = (cell for row in pair for cell in (f"{row.mean:.1f}", f"{row.train_seconds:.1f} s"))
        yield name, *cells, f"{theirs.train_seconds / ours.train_seconds:.0f}"


def effects(title, by_matchup):
    """`by_matchup` has, for each column, the effect on each seed."""
    columns = list(next(iter(by_matchup.values())))
    overall = {c: np.mean([each[c] for each in by_matchup.values()], axis=0) for c in columns}
    yield title, *columns
    for name, each in (by_matchup | {"mean": overall}).items():
        yield name, *map(with_interval, each.values())


def with_interval(differences):
    if not differences.any():
        return "0"
    low, high = ttest_1samp(differences, 0).confidence_interval()
    text = f"{differences.mean():+.2f} ± {(high - low) / 2:.2f}"
    return f"**{text}**" if low * high > 0 else text


def of_switches(table):
    """The four combinations with a switch, less the four without."""
    variants = [each for each in table.matchup.entries if each.agent == AGENT]
    return {
        name: sum(normalised(table, e.label) * (1 if e.params[name] else -1) for e in variants) / 4
        for name in SWITCHES
    }


def of_additions(table):
    others = (each.label for each in table.matchup.entries if each.label != AGENT)
    return {label: normalised(table, label) - normalised(table, AGENT) for label in others}


def main(*folders):
    warnings.filterwarnings("ignore", "Precision loss")  # where every seed has the same score
    board, half, additions = ({t.matchup.name: t for t in zoo.load(f).board} for f in folders)
    show(*against_the_baseline(board))
    show(*on_half_the_budget(half, board))
    show(*effects("with", {name: of_switches(table) for name, table in board.items()}))
    show(*effects("against dqn", {name: of_additions(table) for name, table in additions.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
