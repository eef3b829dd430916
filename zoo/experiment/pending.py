"""The runs that a command has to do, and the reason for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from zoo.experiment.options import Options
from zoo.experiment.progress import count
from zoo.experiment.stale_runs import StaleRuns
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup
from zoo.scheduler.messages import Job
from zoo.store.database import Store


class PendingRuns:
    def __init__(self, plan: Plan, store: Store, options: Options) -> None:
        self.history, self.store, self.shard = StaleRuns(plan, store), store, options.shard
        self.plan = self.history.plan
        self.board: list[Matchup] = []  # every matchup, as the board will have it
        self.matchups: list[Matchup] = []  # those that this command sees to
        for matchup in self.plan.matchups:
            if not options.selects(plan, matchup):
                self.board.append(self.history.left_alone(matchup))
            else:
                kept = self.history.keeping_stale(matchup) if options.keep_stale else matchup
                self.board.append(kept)
                self.matchups.append(kept)
        self.missing = {matchup.name: self.missing_from(matchup) for matchup in self.matchups}
        self.runs = len({job for jobs in self.missing.values() for job in jobs})

    def missing_from(self, matchup: Matchup) -> list[Job]:
        """Seed by seed, so that every agent's cost is known early.

        The baseline, usually the slowest, goes first, so that no core waits for it at the end.
        Runs that have failed before go last, so that giving up early cannot starve the others.
        """
        ordered = sorted(matchup.entries, key=lambda each: each.label != matchup.baseline)
        wanted: Counter[str] = Counter()  # how many seeds, by key, which two labels can share
        for each in ordered:
            if not each.stale and each.key not in self.plan.failures:
                wanted[each.key] = max(wanted[each.key], len(matchup.seeds_for(each)))
        done = {key: self.history.finished(key) for key in wanted}
        failed = {key: self.history.finished(key, "failed") for key in done}
        jobs = (
            Job(key, seed)
            for place, seed in enumerate(matchup.seeds)
            for key in done
            if place < wanted[key] and seed not in done[key] and self.shard.holds(key, place)
        )
        return sorted(jobs, key=lambda job: job.seed in failed[job.key])

    def jobs_of(self, matchup: Matchup) -> list[Job]:
        """All that its table waits for: the missing runs, and the survey of its environment."""
        key = matchup.survey
        survey = [Job(key, 0)] if key in self.plan.specs and not self.history.finished(key) else []
        return [*self.missing[matchup.name], *survey]

    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(job for each in self.matchups for job in self.jobs_of(each)))

    def explanation(self, matchup: Matchup) -> Iterator[str]:
        jobs = self.missing[matchup.name]
        yield f"{matchup.name}: {count(len(jobs)) if jobs else 'nothing'} to train"
        failed = Counter(
            job.key for job in jobs if job.seed in self.history.finished(job.key, "failed")
        )
        untried = Counter(job.key for job in jobs) - failed
        reasons = defaultdict(list)
        for each in matchup.entries:
            if each.stale:
                reasons[f"kept, though {each.stale}"].append(each.label)
            if untried[each.key]:
                reason = self.history.change(matchup, each) or "not run yet"
                reasons[reason].append(f"{each.label} ({untried[each.key]:,})")
            if failed[each.key]:
                reasons["failed before"].append(f"{each.label} ({failed[each.key]:,})")
        for reason, who in reasons.items():
            everyone = len(who) == len(matchup.entries) > 2
            yield f"  {reason}: {'every agent' if everyone else ', '.join(who)}"
