"""The options of `zoo run` and `zoo.run`: which runs to train, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from zoo.experiment.shards import Shard
from zoo.interface.errors import BadInput, suggest
from zoo.planning.plan import Plan
from zoo.records.matchup import Matchup


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    only: Sequence[str] = ()
    keep_stale: bool = False
    shard: Shard = field(default_factory=Shard)
    cluster: Any = None  # a Dask client, or a scheduler's address
    quiet: bool = False

    def selects(self, plan: Plan, matchup: Matchup) -> bool:
        """Whether `only` allows this matchup.

        A matchup that lists several environments becomes one copy for each. Its original name
        selects all the copies.
        """
        names = {matchup.name, plan.document.copies.get(matchup.name)}
        return not self.only or not names.isdisjoint(self.only)

    def check(self, plan: Plan) -> None:
        names = [*(matchup.name for matchup in plan.matchups), *plan.document.copies.values()]
        for name in self.only:
            if name not in names:
                raise BadInput(f"there is no matchup '{name}'. {suggest(name, names)}")
        if self.workers is not None and self.cluster is not None:
            raise BadInput(
                "a cluster has its own number of workers. Give workers or a cluster, not both."
            )
