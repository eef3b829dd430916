"""`zoo record`: one run's training steps, to a file."""

import contextlib
import sys
from pathlib import Path

from zoo.config import recordings
from zoo.config.plan import load_plan
from zoo.engine.arena import Arenas
from zoo.engine.offline import Recorder
from zoo.engine.run import run
from zoo.errors import BadInput, suggest
from zoo.registry import Registry


def record(file: Path, matchup: str, agent: str, out: Path, seed: int) -> None:
    recordings.check_suffix(out)
    if out.exists() or not out.absolute().parent.is_dir():
        raise BadInput(f"{out} exists already, or its folder does not. Give another name.")
    recorders: list[Recorder] = []

    def tap(env: Recorder) -> Recorder:
        recordings.width(env.observation_space)  # which refuses what a file cannot hold
        recorders.append(Recorder(env))
        return recorders[-1]

    with contextlib.redirect_stdout(sys.stderr):  # whatever plugins print
        plan = load_plan(file, only=[matchup])
        (contest,) = plan.contests
        keys = {each.label: each.key for each in contest.contestants}
        if agent not in keys:
            raise BadInput(f"'{matchup}' has no agent '{agent}'. {suggest(agent, keys)}")
        with plan.local.importable():
            run(Arenas(Registry.of(plan.local)), plan.specs[keys[agent]], seed, "python", tap=tap)
    if not (recorders and recorders[0].steps):
        raise BadInput(f"'{agent}' takes no steps in '{matchup}', so there is nothing to record.")
    recordings.write(out, recorders[0].columns())
    print(f"Wrote {len(recorders[0].steps):,} steps to {out}", file=sys.stderr)
