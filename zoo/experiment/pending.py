"""The runs that a command has to do, and the reason for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from zoo.experiment.progress import count
from zoo.experiment.stale_runs import History
from zoo.interface.errors import BadInput, suggest
from zoo.planning.plan import Plan
from zoo.records.matchup import Contest
from zoo.scheduler.messages import Job
from zoo.store.database import Store


@dataclass(frozen=True)
class Shard:
    """One of `total` parts of a plan, which depend on neither the store nor each other."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Shard 0 is the last one, so that job arrays can count from 0 or from 1."""
        number, _, total = text.partition("/")
        if not (number.isdecimal() and total.isdecimal() and 0 < int(total) >= int(number)):
            raise BadInput(f"a shard is I/N with I from 1 to N, as in 2/8, not '{text}'")
        return cls(int(number) or int(total), int(total))

    def holds(self, key: str, place: int) -> bool:
        """The key staggers the seeds, so that more shards than seeds all get work."""
        return (int(key[:8], 16) + place) % self.total == self.number - 1


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    only: Sequence[str] = ()
    keep_stale: bool = False
    shard: Shard = Shard()
    cluster: Any = None  # a Dask client, or a scheduler's address
    quiet: bool = False

    def selects(self, plan: Plan, contest: Contest) -> bool:
        """A matchup with a list of environments goes by its own name too."""
        names = {contest.name, plan.document.copies.get(contest.name)}
        return not self.only or not names.isdisjoint(self.only)

    def check(self, plan: Plan) -> None:
        names = [*(contest.name for contest in plan.contests), *plan.document.copies.values()]
        for name in self.only:
            if name not in names:
                raise BadInput(f"there is no matchup '{name}'. {suggest(name, names)}")
        if self.workers is not None and self.cluster is not None:
            raise BadInput("a cluster has its own number of workers. Give one or the other.")


class Agenda:
    def __init__(self, plan: Plan, store: Store, options: Options) -> None:
        self.history, self.store, self.shard = History(plan, store), store, options.shard
        self.plan = self.history.plan
        self.board: list[Contest] = []  # every matchup, as the board will have it
        self.contests: list[Contest] = []  # those that this command sees to
        for contest in self.plan.contests:
            if not options.selects(plan, contest):
                self.board.append(self.history.left_alone(contest))
            else:
                kept = self.history.keeping_stale(contest) if options.keep_stale else contest
                self.board.append(kept)
                self.contests.append(kept)
        self.missing = {contest.name: self.missing_from(contest) for contest in self.contests}
        self.runs = len({job for jobs in self.missing.values() for job in jobs})

    def missing_from(self, contest: Contest) -> list[Job]:
        """Seed by seed, so that every agent's cost is known early.

        The baseline, usually the slowest, goes first, so that no core waits for it at the end.
        Runs that have failed before go last, so that giving up early cannot starve the others.
        """
        ordered = sorted(contest.contestants, key=lambda each: each.label != contest.baseline)
        wanted: Counter[str] = Counter()  # how many seeds, by key, which two labels can share
        for each in ordered:
            if not each.stale and each.key not in self.plan.failures:
                wanted[each.key] = max(wanted[each.key], len(contest.seeds_for(each)))
        done = {key: self.history.finished(key) for key in wanted}
        failed = {key: self.history.finished(key, "failed") for key in done}
        jobs = (
            Job(key, seed)
            for place, seed in enumerate(contest.seeds)
            for key in done
            if place < wanted[key] and seed not in done[key] and self.shard.holds(key, place)
        )
        return sorted(jobs, key=lambda job: job.seed in failed[job.key])

    def jobs_of(self, contest: Contest) -> list[Job]:
        """All that its table waits for: the missing runs, and the survey of its environment."""
        key = contest.survey
        survey = [Job(key, 0)] if key in self.plan.specs and not self.history.finished(key) else []
        return [*self.missing[contest.name], *survey]

    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(job for each in self.contests for job in self.jobs_of(each)))

    def explanation(self, contest: Contest) -> Iterator[str]:
        jobs = self.missing[contest.name]
        yield f"{contest.name}: {count(len(jobs)) if jobs else 'nothing'} to train"
        failed = Counter(
            job.key for job in jobs if job.seed in self.history.finished(job.key, "failed")
        )
        untried = Counter(job.key for job in jobs) - failed
        reasons = defaultdict(list)
        for each in contest.contestants:
            if each.stale:
                reasons[f"kept, though {each.stale}"].append(each.label)
            if untried[each.key]:
                reason = self.history.change(contest, each) or "not run yet"
                reasons[reason].append(f"{each.label} ({untried[each.key]:,})")
            if failed[each.key]:
                reasons["failed before"].append(f"{each.label} ({failed[each.key]:,})")
        for reason, who in reasons.items():
            everyone = len(who) == len(contest.contestants) > 2
            yield f"  {reason}: {'every agent' if everyone else ', '.join(who)}"
