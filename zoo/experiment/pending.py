"""Works out which runs a command has to train, and explains why."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from zoo.experiment.options import Options
from zoo.experiment.stale_runs import RunHistory
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.report.formatting import counted
from zoo.scheduler.messages import Job
from zoo.store.database import Store


class PendingRuns:
    def __init__(self, plan: Plan, store: Store, options: Options) -> None:
        self.history, self.store, self.shard = RunHistory(plan, store), store, options.shard
        self.plan = self.history.plan
        self.board: list[Matchup] = []  # every matchup, as the board will have it
        self.matchups: list[Matchup] = []  # the matchups that this command selects
        for matchup in self.plan.matchups:
            if not options.selects(plan, matchup):
                self.board.append(self.history.unselected(matchup))
            else:
                kept = self.history.keeping_stale(matchup) if options.keep_stale else matchup
                self.board.append(kept)
                self.matchups.append(kept)
        self.missing = {matchup.name: self.missing_from(matchup) for matchup in self.matchups}
        self.runs = len({job for jobs in self.missing.values() for job in jobs})

    def missing_from(self, matchup: Matchup) -> list[Job]:
        """Return a matchup's missing runs, in the order in which to train them.

        They go seed by seed, so that every entry's cost is known early. The baseline, usually the
        slowest, goes first, so that no core waits for it at the end. Runs that have failed before
        go last, so that stopping early on repeated failures cannot starve the others.
        """
        ordered = sorted(matchup.entries, key=lambda entry: entry.label != matchup.baseline)
        wanted: Counter[str] = Counter()  # the number of seeds by key; entries can share a key
        for entry in ordered:
            if not entry.stale and entry.key not in self.plan.failures:
                wanted[entry.key] = max(wanted[entry.key], len(matchup.seeds_for(entry)))
        done = {key: self.history.finished(key) for key in wanted}
        failed = {key: self.history.finished(key, "failed") for key in done}
        jobs = (
            Job(key, seed)
            for seed_index, seed in enumerate(matchup.seeds)
            for key in done
            if seed_index < wanted[key]
            and seed not in done[key]
            and self.shard.contains(key, seed_index)
        )
        return sorted(jobs, key=lambda job: job.seed in failed[job.key])

    def jobs_of(self, matchup: Matchup) -> list[Job]:
        """Return the missing runs, and the survey of the environment if that is missing too."""
        key = matchup.survey
        survey = [Job(key, 0)] if key in self.plan.specs and not self.history.finished(key) else []
        return [*self.missing[matchup.name], *survey]

    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(job for each in self.matchups for job in self.jobs_of(each)))

    def explanation(self, matchup: Matchup) -> Iterator[str]:
        """Yield the lines that tell the user what will be trained in a matchup, and why."""
        jobs = self.missing[matchup.name]
        yield f"{matchup.name}: {counted(len(jobs), 'run') if jobs else 'nothing'} to train"
        failed = Counter(
            job.key for job in jobs if job.seed in self.history.finished(job.key, "failed")
        )
        untried = Counter(job.key for job in jobs) - failed
        reasons = defaultdict(list)
        for entry in matchup.entries:
            if entry.stale:
                reasons[f"kept, though {entry.stale}"].append(entry.label)
            if untried[entry.key]:
                reason = self.history.why_stale(matchup, entry) or "not run yet"
                reasons[reason].append(f"{entry.label} ({untried[entry.key]:,})")
            if failed[entry.key]:
                reasons["failed before"].append(f"{entry.label} ({failed[entry.key]:,})")
        for reason, labels in reasons.items():
            everyone = len(labels) == len(matchup.entries) > 2
            yield f"  {reason}: {'every agent' if everyone else ', '.join(labels)}"
