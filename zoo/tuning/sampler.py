"""The hyperparameter search for one entry in one matchup, using Optuna's TPE sampler."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import ValidationError

from zoo.config.agents import EntryConfig
from zoo.config.parameter_grids import Domain, Range
from zoo.interface.errors import BadInput, suggest, summarise
from zoo.interface.parameters import Parameter, parameters_of
from zoo.records.json_data import to_json_data
from zoo.records.matchup import Matchup
from zoo.records.result import Result
from zoo.registry.defaults import fixed
from zoo.report.run_summaries import goal_sign

DIGITS = 3  # values are rounded to this many significant digits, so the file states them exactly
TIE_BREAK = 1e-9  # the weight of `auc` in the objective, to break ties between equal scores


@dataclass(frozen=True)
class Trial:
    number: int
    values: dict[str, Any]
    score: float | None = None  # the mean of the matchup's metric; None if any run failed
    objective: float = -math.inf  # what the search maximises


def search_space(entry: EntryConfig) -> dict[str, Domain]:
    """Return the agent's search space without the parameters that the entry sets.

    The entry's `tune` adds to that space, or overrides it.
    """
    assert entry.agent is not None
    cls, declared = entry.agent.cls, parameters_of(entry.agent.cls)
    settings = fixed(cls, entry.given)
    try:
        own: dict[str, Domain | None] = {
            name: Range(**domain) if isinstance(domain, Mapping) else to_json_data(list(domain))
            for name, domain in cls.search_space_for(settings).items()
            if name in declared and name not in entry.given
        }
    except (AttributeError, TypeError, ValidationError) as error:
        raise BadInput(
            f"{entry.agent.name} has a faulty search_space: {summarise(error)}"
        ) from None
    # A subclass may inherit names that it does not accept. Any other unknown name is a typo.
    inherited = {name for base in cls.__mro__[1:] for name in vars(base).get("search_space", ())}
    for name in cls.search_space:
        if name not in declared and name not in inherited:
            raise BadInput(
                f"{entry.agent.name} has '{name}' in its search_space, but no such parameter. "
                + suggest(str(name), declared)
            )
    return {name: domain for name, domain in (own | dict(entry.tune)).items() if domain}


def distribution(domain: Domain, parameter: Parameter) -> BaseDistribution:
    if not isinstance(domain, Range):
        return CategoricalDistribution(range(len(domain)))  # by index, as values can be lists
    low, high = domain.low, domain.high
    if low.is_integer() and high.is_integer() and not takes_fractions(parameter, low + 0.5):
        return IntDistribution(int(low), int(high), domain.log)
    return FloatDistribution(low, high, domain.log)


def takes_fractions(parameter: Parameter, example: float) -> bool:
    try:
        parameter.validate(example)
    except ValidationError:
        return False
    return parameter.annotation is not Any  # without a type, integer bounds mean integers


class Search:
    """Proposes trials and keeps their scores.

    Trial 0 is the entry as given, so tuning never chooses values that scored worse than that.
    """

    def __init__(self, matchup: Matchup, entry: EntryConfig) -> None:
        assert entry.agent is not None
        self.matchup, self.entry, self.space = matchup, entry, search_space(entry)
        declared = parameters_of(entry.agent.cls)
        self.distributions = {
            name: distribution(domain, declared[name]) for name, domain in self.space.items()
        }
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=0)
        self.study = optuna.create_study(sampler=sampler, direction="maximize")
        self.trials: list[Trial] = []

    def ask(self, count: int) -> list[Trial]:
        for _ in range(count):
            drawn = self.study.ask(self.distributions).params if self.trials else {}
            values = {name: self.value_of(name, drawn[name]) for name in drawn}
            self.trials.append(Trial(len(self.trials), values))
        return self.trials[-count:]

    def value_of(self, name: str, drawn: Any) -> Any:
        """Turn what Optuna drew into the parameter's value."""
        if not isinstance(domain := self.space[name], Range):
            return domain[drawn]
        if isinstance(drawn, int):
            return drawn
        return min(max(float(f"{drawn:.{DIGITS}g}"), domain.low), domain.high)

    def tell(self, trial: Trial, results: Sequence[Result]) -> None:
        scores = [getattr(result, self.matchup.metric) for result in results]
        if scores and None not in scores:
            sign, auc = goal_sign(self.matchup), fmean(result.auc or 0 for result in results)
            score = fmean(scores)
            trial = replace(trial, score=score, objective=sign * (score + TIE_BREAK * auc))
        self.trials[trial.number] = trial
        if trial.number:
            self.study.tell(trial.number - 1, trial.objective)

    @property
    def best(self) -> Trial:
        return max(self.trials, key=lambda trial: trial.objective)
