"""Decides which scores count as 0 and 1 in a matchup, so that matchups can be compared."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zoo.records.matchup import Matchup
from zoo.records.result import Grid, Result
from zoo.report.run_summaries import ResultSource, RunSummary, goal_sign
from zoo.stats.intervals import Doubles


@dataclass(frozen=True)
class ScoreScale:
    """A matchup's scale for normalised scores: `floor` maps to 0, and `ceiling` to 1."""

    optimum: float | None
    floor: float | None  # blind play: the better of random play and the best constant action
    ceiling: float | None  # the file's `reference`, or else the optimum
    why_unusable: str | None  # why scores cannot be normalised
    grid: Grid | None

    @property
    def levels(self) -> dict[str, float]:
        """The named scores that a chart marks with a line."""
        levels = {"blind play": self.floor, "optimum": self.optimum}
        if self.ceiling != self.optimum:
            levels["reference"] = self.ceiling
        return {name: value for name, value in levels.items() if value is not None}

    @np.errstate(over="ignore")
    def normalise(self, scores: Doubles) -> Doubles:
        assert self.floor is not None
        assert self.ceiling is not None
        return (scores - self.floor) / (self.ceiling - self.floor)


def read_scale(
    source: ResultSource, matchup: Matchup, runs: Mapping[str, RunSummary]
) -> ScoreScale:
    result = source.results(matchup.survey, [0]).get(0) if matchup.survey else None
    survey = result.survey if result else None
    optima = [] if result is None or result.optimum is None else [result.optimum]
    for each in matchup.entries:
        if not (each.unmasked or each.stale):  # those may have run in a different environment
            optima += [x for x in runs[each.label].numbers["optimum"][:1] if not np.isnan(x)]
    optimum, floor = float(optima[0]) if optima else None, None
    if any(each.set_aside and np.isnan(each.numbers["optimum"]).any() for each in runs.values()):
        optimum = None  # it came from a model that a run has found to be wrong
    if survey:
        floor = (max if matchup.goal == "max" else min)([survey["random"], *survey["constants"]])
    if matchup.held_out and matchup.metric == "online":
        optimum = floor = None  # both were measured in the held-out environment, not in training
    ceiling = optimum if matchup.reference is None else matchup.reference
    grid = survey["grid"] if survey else None
    return ScoreScale(optimum, floor, ceiling, why_unusable(matchup, result, floor, ceiling), grid)


def why_unusable(
    matchup: Matchup, survey: Result | None, floor: float | None, ceiling: float | None
) -> str | None:
    """Say why a matchup's scores cannot be normalised. Return None if they can."""
    if matchup.score == "RMS error":
        return "it scores estimates, not policies"
    if matchup.held_out and matchup.metric == "online":
        return "its online scores come from the training environment, not the held-out one"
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
