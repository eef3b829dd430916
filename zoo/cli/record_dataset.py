"""`zoo record`: trains one run and writes its steps to a dataset file."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path

from zoo.compiler import explain_failure
from zoo.engine.offline import Recorder, columns_of
from zoo.engine.run import run, with_plugins
from zoo.engine.stand_ins.selection import StandInCache
from zoo.environments import dataset_files
from zoo.interface.errors import BadInput, summarise
from zoo.planning.plan import load_plan
from zoo.records.matchup import find_entry
from zoo.registry.plugins import Registry


def record(file: Path, matchup: str, agent: str, out: Path, seed: int) -> bool:
    """Returns whether the run succeeded."""
    dataset_files.check_suffix(out)
    if out.exists() or not out.absolute().parent.is_dir():
        raise BadInput(f"{out} exists already, or its folder does not. Give another name.")
    recorders: list[Recorder] = []

    def tap(env: Recorder) -> Recorder:
        dataset_files.width(env.observation_space)  # refuses spaces that a file cannot hold
        recorders.append(Recorder(env))
        return recorders[-1]

    with contextlib.redirect_stdout(sys.stderr):  # keep plugins' prints out of stdout
        plan = load_plan(file, only=[matchup])
        _, entry = find_entry(plan.matchups, matchup, agent)
        spec = plan.specs[entry.key]
        if entry.reference or spec.dataset:
            raise BadInput(
                f"'{agent}' takes no steps in '{matchup}', so there is nothing to record."
            )
        if not spec.prediction:  # a run that finds its model wrong restarts, so use no model
            spec = replace(spec, handling=replace(spec.handling, has_stand_ins=False))
        try:
            with plan.local.importable():
                registry = with_plugins(Registry(), plan.local, spec, seed)
                run(StandInCache(registry), spec, seed, "python", tap=tap)
            dataset_files.write(out, columns_of(recorders))
        except BadInput:
            raise
        except Exception as error:
            print(f"Nothing was recorded: {explain_failure(error) or summarise(error)}")
            return False
    print(f"Wrote {sum(len(each.steps) for each in recorders):,} steps to {out}", file=sys.stderr)
    return True
