"""Checks the keys `predict` and `dataset`, which make a matchup a prediction or offline task."""

from dataclasses import replace
from pathlib import Path

from zoo.config import schema
from zoo.environments import dataset_files
from zoo.interface.errors import BadInput, summarise
from zoo.planning.env_check import CheckedEnv, EnvChecker
from zoo.planning.env_check_process import EnvCrashed
from zoo.records.spec import DatasetSpec

EXCLUDES = {
    "predict": ("dataset", "action_masks", "score", "eval_env_kwargs"),
    "dataset": ("action_masks", "episodes"),
}


def check_predict_and_dataset(
    checker: EnvChecker, config: schema.MatchupConfig, checked: CheckedEnv
) -> CheckedEnv | None:
    """Return `checked` with any dataset added, or report a problem and return None."""
    for key, check in {"predict": check_prediction, "dataset": check_dataset}.items():
        if not getattr(config, key):
            continue
        try:
            for other in EXCLUDES[key]:
                if getattr(config, other):
                    raise BadInput(f"it cannot be combined with '{other}'. Remove one")
            if config.metric == "online":
                raise BadInput(
                    "such a matchup has no 'online' score to rank by. Use 'final' or 'auc'"
                )
            checked = check(checker, config, checked)
        except EnvCrashed:
            raise
        except Exception as error:
            problem = f"'{key}': {summarise(error).rstrip('.')}."
            checker.document.report((*checked.place, key), problem)
            return None
    return checked


def check_prediction(
    checker: EnvChecker, config: schema.MatchupConfig, checked: CheckedEnv
) -> CheckedEnv:
    assert config.predict is not None
    if checked.n_states is None:
        raise BadInput(
            "exact values need a finite model, and no plugin has one for this environment"
        )
    if problem := checker.prediction_problem(checked, config.predict):
        raise BadInput(problem)
    return checked


def check_dataset(
    checker: EnvChecker, config: schema.MatchupConfig, checked: CheckedEnv
) -> CheckedEnv:
    path = (checker.document.folder / Path(config.dataset or "").expanduser()).absolute()
    columns, digest = dataset_files.read(path)
    rows = len(columns["reward"])
    if config.steps and config.steps < rows:
        raise BadInput(f"'steps' must be at least its {rows:,} rows, or some would go unseen")
    return replace(checked, recording=columns, dataset=DatasetSpec(str(path), digest, rows))
