"""Loads a stored policy, and checks that its settings and code have not changed."""

import warnings
from pathlib import Path

import safetensors.numpy

from zoo.api.policy import Policy
from zoo.config.document import Source
from zoo.interface.errors import BadInput
from zoo.planning.plan import Plan, load_plan
from zoo.records.matchup import Matchup, find_entry
from zoo.store.database import Store, open_store


def load_policy(
    folder: Path,
    matchup: str,
    agent: str,
    seed: int | None = None,
    source: Source | Plan | None = None,
    board: list[Matchup] | None = None,
) -> Policy:
    """Load a policy. The defaults are the first successful seed and the folder's matchup file."""
    with open_store(folder) as store:
        record, stored = find_entry(board or store.matchups(), matchup, agent)
        finished = store.finished_seeds(stored.key)
        seeds = [each for each in record.seeds_for(stored) if each in finished]
        if not seeds or seed not in (None, *seeds):
            which = "" if seed is None else f" on seed {seed}"
            raise BadInput(f"'{agent}' has no good run{which} in '{matchup}'.")
        seed = seeds[0] if seed is None else seed
        packed, provenances = store.policy(stored.key, seed), store.provenances(key=stored.key)
        result = store.results(stored.key, [seed])[seed]
        source = source or stored_source(store, folder)
    plan = (
        source if isinstance(source, Plan) else load_plan(source, only=[matchup], keep_going=True)
    )
    key = find_entry(plan.matchups, matchup, agent)[1].key
    if key in plan.failures:
        raise BadInput(plan.failures[key].error)
    if not stored.key.startswith(key):
        if {each.settings_hash for each in plan.provenances[key]}.isdisjoint(
            each.settings_hash for each in provenances.values()
        ):
            raise BadInput(f"the settings of '{agent}' in '{matchup}' have changed since it ran.")
        warnings.warn(f"the code behind '{agent}' has changed since it was trained", stacklevel=2)
    arrays = safetensors.numpy.load(packed) if packed else {}
    return Policy(plan, key, seed, result, arrays, stored.params)


def stored_source(store: Store, folder: Path) -> Path:
    """Return the matchup file that was last run in this folder.

    A file inside the folder is refused, so that results from someone else cannot run their code.
    """
    fix = "Name the matchup file or mapping: --file FILE, or source= in Python."
    if (name := store.source()) is None:
        raise BadInput(f"{folder} was made from a mapping in Python. {fix}")
    file = (folder.resolve() / name).resolve()
    if not file.is_file() or file.is_relative_to(folder.resolve()):
        where = "is inside the results folder" if file.is_file() else "is gone"
        raise BadInput(f"the matchup file {file} {where}. {fix}")
    return file
