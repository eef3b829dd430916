"""What counts as 0 and as 1 in a matchup, so that its scores can be set beside another's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zoo.records.matchup import Matchup
from zoo.records.result import Grid, Result
from zoo.report.run_summaries import ResultSource, Runs, goal_sign
from zoo.stats.intervals import Doubles


@dataclass(frozen=True)
class Scale:
    optimum: float | None
    floor: float | None  # the better of acting at random and the best constant action
    ceiling: float | None  # the file's `reference`, or else the optimum
    lack: str | None  # why scores cannot be normalised
    grid: Grid | None

    @property
    def levels(self) -> dict[str, float]:
        """The lines that a chart of scores shows."""
        levels = {"blind play": self.floor, "optimum": self.optimum}
        if self.ceiling != self.optimum:
            levels["reference"] = self.ceiling
        return {name: value for name, value in levels.items() if value is not None}

    @np.errstate(over="ignore")
    def normalise(self, scores: Doubles) -> Doubles:
        assert self.floor is not None
        assert self.ceiling is not None
        return (scores - self.floor) / (self.ceiling - self.floor)


def read_scale(source: ResultSource, matchup: Matchup, runs: Mapping[str, Runs]) -> Scale:
    result = source.results(matchup.survey, [0]).get(0) if matchup.survey else None
    survey = result.survey if result else None
    optima = [] if result is None or result.optimum is None else [result.optimum]
    for each in matchup.entries:
        if not (each.unmasked or each.stale):  # or it may have played in another environment
            optima += [x for x in runs[each.label].numbers["optimum"][:1] if not np.isnan(x)]
    optimum, floor = float(optima[0]) if optima else None, None
    if any(each.set_aside and np.isnan(each.numbers["optimum"]).any() for each in runs.values()):
        optimum = None  # a model that one run has found wrong says nothing of it
    if survey:
        floor = (max if matchup.goal == "max" else min)([survey["random"], *survey["constants"]])
    if matchup.held_out and matchup.metric == "online":
        optimum = floor = None  # they are the scoring environment's
    ceiling = optimum if matchup.reference is None else matchup.reference
    grid = survey["grid"] if survey else None
    return Scale(optimum, floor, ceiling, lack(matchup, result, floor, ceiling), grid)


def lack(
    matchup: Matchup, survey: Result | None, floor: float | None, ceiling: float | None
) -> str | None:
    if matchup.score == "RMS error":
        return "it scores estimates, not policies"
    if matchup.held_out and matchup.metric == "online":
        return "its online scores come from another environment than the one that was measured"
    if survey and survey.status != "ok":
        log = f" ({survey.log})" if survey.log else ""
        return f"measuring its environment failed: {survey.error}{log}"
    if ceiling is None:
        return "it has no known optimum; give it a 'reference:' score that counts as 1"
    if floor is None:
        return "its environment has not been measured yet"
    if goal_sign(matchup) * (ceiling - floor) <= 1e-9 * abs(ceiling):
        return f"acting blindly scores {floor:g}, which is as good as {ceiling:g}"
    return None
