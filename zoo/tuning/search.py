"""Runs all the searches side by side, one round of trials at a time."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.config.size_limits import MAX_RUNS
from zoo.experiment.executor import Executor
from zoo.experiment.options import Options
from zoo.experiment.stale_runs import RunHistory
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan, replan
from zoo.records.matchup import Matchup
from zoo.scheduler.messages import Job
from zoo.scheduler.repeated_failures import RepeatedFailures
from zoo.tuning.sampler import Search, Trial, search_space
from zoo.tuning.tuned_matchups import carried_over, refuse_smaller_search, with_choices
from zoo.tuning.untunable_entries import untuned
from zoo.tuning.yaml_writing import entry_settings, with_matchups

TRIALS_PER_ROUND = 8  # fixed, so that the results do not depend on the number of workers
FIRST_SEED = 1_000_000


class Tuning:
    """One `zoo tune` command: a search for each tunable entry of each selected matchup."""

    def __init__(
        self, plan: Plan, options: Options, trials: int, seeds: int, earlier: Mapping[str, Any]
    ) -> None:
        """`earlier` has the matchups of the existing tuned file, which will be replaced."""
        options.check(plan)
        self.plan, self.options, self.trials = plan, options, trials
        reported = {seed for matchup in plan.matchups for seed in matchup.seeds}
        unreported = (seed for seed in itertools.count(FIRST_SEED) if seed not in reported)
        self.seeds = list(itertools.islice(unreported, seeds))
        selected = [matchup for matchup in plan.matchups if options.selects(plan, matchup)]
        self.searches = [
            Search(matchup, entry)
            for matchup in selected
            for entry in plan.entries[matchup.name]
            if search_space(entry) and not entry.tuned
        ]
        self.untuned = untuned({matchup.name: plan.entries[matchup.name] for matchup in selected})
        self.unselected = {
            matchup.name: carried_over(plan, matchup, earlier.get(matchup.name))
            for matchup in plan.matchups
            if not options.selects(plan, matchup)
        }
        self.runs = len(self.searches) * trials * seeds
        if not self.searches:
            if any(entry.tuned for entries in plan.entries.values() for entry in entries):
                raise BadInput("these agents are tuned already. Tune the file that they came from.")
            fix = "Give an entry 'tune:', as in 'tune: {alpha: {low: 0.01, high: 1, log: true}}'."
            problem = f"no agent in this file has a parameter left to tune. {fix}"
            raise BadInput("\n".join([problem, *self.untuned]))
        if self.runs > MAX_RUNS:
            raise BadInput(
                f"this search takes {self.runs:,} runs, and the limit is {MAX_RUNS:,}. "
                "Lower --trials or --seeds."
            )
        for matchup in selected:
            refuse_smaller_search(plan, matchup, earlier.get(matchup.name), trials * seeds)
        self.board: dict[str, Matchup] = {}  # with an entry for every trial so far

    def run(self, folder: Path) -> None:
        with Executor(folder, self.options) as executor, executor.progress.running(self.runs):
            self.board = {
                each.name: each
                for each in executor.store.matchups()
                if each.name in self.unselected
            }
            for start in range(0, self.trials, TRIALS_PER_ROUND):
                count = min(TRIALS_PER_ROUND, self.trials - start)
                asked = [(search, trial) for search in self.searches for trial in search.ask(count)]
                self.run_round(executor, asked)

    def run_round(self, executor: Executor, asked: Sequence[tuple[Search, Trial]]) -> None:
        """Train the trials' missing runs, and give each search its results."""
        store = executor.store
        history = RunHistory(replan(self.plan, self.trials_file(asked)), store)
        plan = history.plan
        store.add_provenances(plan.provenances)
        executor.record_failures(plan, plan.matchups)
        for matchup in plan.matchups:
            earlier = self.board[matchup.name].entries if matchup.name in self.board else []
            rows = [*earlier, *matchup.entries]
            self.board[matchup.name] = replace(matchup, entries=rows, survey=None)
        store.set_matchups(list(self.board.values()))

        keys = {
            (matchup.name, entry.label): entry.key
            for matchup in plan.matchups
            for entry in matchup.entries
        }
        jobs = [
            Job(key, seed)
            for seed in self.seeds
            for key in dict.fromkeys(keys.values())
            if key in plan.specs and seed not in history.finished(key)
        ]
        executor.progress.advance(len(asked) * len(self.seeds) - len(jobs), "tuning", None)
        for update in executor.run_jobs(plan, jobs, RepeatedFailures([], [])):
            executor.progress.advance(len(update.finished), "tuning", None)
        for search, trial in asked:
            key = keys[search.matchup.name, label_of(search, trial)]
            search.tell(trial, list(store.results(key, self.seeds).values()))

    def trials_file(self, asked: Sequence[tuple[Search, Trial]]) -> dict[str, Any]:
        """Return the trials as a matchup file. It never scores on a held-out environment."""
        data, matchups = self.plan.document.data, dict[str, Any]()
        for search, trial in asked:
            name = search.matchup.name
            own = data["matchups"][name] | {"baseline": None, "eval_env_kwargs": {}}
            matchup = matchups.setdefault(name, own | {"seeds": self.seeds, "agents": []})
            settings = entry_settings(replace(search.entry, max_seeds=None), trial.values)
            matchup["agents"].append({label_of(search, trial): settings})
        return with_matchups(data, matchups)

    def tuned_file(self) -> dict[str, Any]:
        chosen: dict[str, dict[str, Any]] = defaultdict(dict)
        budget = {"tuned": {"trials": self.trials, "seeds": self.seeds}}
        for each in self.searches:
            if each.best.score is not None:
                chosen[each.matchup.name][each.entry.label] = each.best.values | budget
        matchups = {
            each.name: self.unselected.get(each.name)
            or with_choices(self.plan, each, chosen[each.name])
            for each in self.plan.matchups
        }
        return with_matchups(self.plan.document.data, matchups)


def label_of(search: Search, trial: Trial) -> str:
    return f"{search.entry.label} #{trial.number}"
