"""A matchup's mean learning curves with 95% intervals, as a Markdown table.

zoo export DIR --curves | python benchmarks/curves.py
"""

import json
import sys
from collections import defaultdict

from zoo.stats.intervals import estimate


def cell(scores):
    found = estimate(scores, symmetric=True)
    return f"{found.mean:.0f} ± {found.high - found.mean:.0f}"


def main():
    scores = defaultdict(lambda: defaultdict(list))
    for run in json.load(sys.stdin):
        for point in run["curve"]:
            scores[point["steps"]][run["agent"]].append(point["score"])
    agents = list(next(iter(scores.values())))
    print("| steps |", " | ".join(agents), "|")
    print("| --: " * (1 + len(agents)) + "|")
    for steps, by_agent in scores.items():
        print(f"| {steps:,} |", " | ".join(cell(by_agent[agent]) for agent in agents), "|")


if __name__ == "__main__":
    main()
