"""Deletes the runs that are no longer on the board, for `zoo prune`."""

from collections.abc import Callable
from pathlib import Path

from zoo.interface.errors import BadInput
from zoo.records.matchup import Matchup
from zoo.scheduler.messages import Job
from zoo.store.database import Store, open_store
from zoo.store.locking import writing_to


def prune(folder: Path, dry_run: bool, say: Callable[[str], None]) -> int:
    """Delete the runs of every key that is not on the board. Count them, except surveys."""
    with open_store(folder):
        pass  # refuses a folder without results, which `writing_to` would create
    with open_store(folder) if dry_run else writing_to(folder, say) as store:
        matchups = store.matchups()
        keys = {each.key for matchup in matchups for each in matchup.entries}
        keys.update(matchup.survey for matchup in matchups if matchup.survey)
        dropped = [Job(*run) for run in store.runs_except(keys)]
        dropped_keys = {job.key for job in dropped}
        provenances = (store.provenances(key=key).items() for key in dropped_keys)
        surveys = {
            key
            for found in provenances
            for key, provenance in found
            if not provenance.settings["use"]
        }
        if any(store.finished_seeds(key) for key in dropped_keys - surveys):
            refuse_if_broken(store, matchups)
        if not dry_run:
            store.keep_only(keys)
            for job in dropped:
                (folder / "logs" / Path(job.log).name).unlink(missing_ok=True)
    return sum(job.key not in surveys for job in dropped)


def refuse_if_broken(store: Store, matchups: list[Matchup]) -> None:
    """An entry with only failures may just have a typo, and mending it brings its old runs back."""
    for matchup in matchups:
        for each in matchup.entries:
            if store.finished_seeds(each.key, "failed") and not store.finished_seeds(each.key):
                raise BadInput(
                    f"every run of '{each.label}' in '{matchup.name}' has failed, so pruning could "
                    "delete its last good runs. Fix it or take it out of the file, and run again."
                )
