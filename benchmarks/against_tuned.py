"""Sets default dqn against the tuned baseline, in normalised score and on half the budget.

zoo run examples/classic.yaml
zoo run benchmarks/half-budget.yaml
python benchmarks/against_tuned.py examples/results/classic benchmarks/results/half-budget
"""

import sys

import zoo

AGENT, BASELINE = "dqn", "sb3-dqn"


def rows_of(folder):
    tables = zoo.load(folder).board
    return {each.contest.name: (each, {row.agent: row for row in each.rows}) for each in tables}


def show(*cells):
    print("|", " | ".join(cells), "|")


def main(whole_folder, half_folder):
    whole = rows_of(whole_folder)
    show("matchup", AGENT, BASELINE, "normalised difference", "95% interval", "verdict")
    show(":--", "--:", "--:", "--:", "--:", ":--")
    for name, (table, rows) in whole.items():
        ours, span = rows[AGENT], table.scale.ceiling - table.scale.floor
        show(
            name,
            *(f"{row.mean:.4g}" for row in (ours, rows[BASELINE])),
            f"{ours.difference / span:+.3f}",
            f"[{ours.difference_low / span:.3f}, {ours.difference_high / span:.3f}]",
            ours.verdict,
        )
    print()
    show("matchup", f"{AGENT}, half", "time", f"{BASELINE}, whole", "time", "ratio of times")
    show(":--", *["--:"] * 5)
    for name, (_, rows) in rows_of(half_folder).items():
        ours, theirs = pair = rows[AGENT], whole[name][1][BASELINE]
        cells = ((f"{row.mean:.1f}", f"{row.train_seconds:.1f} s") for row in pair)
        ratio = theirs.train_seconds / ours.train_seconds
        show(name, *(cell for each in cells for cell in each), f"{ratio:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
