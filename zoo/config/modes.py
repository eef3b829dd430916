"""Checks the keys that change what a matchup is: `action_masks`, `predict` and `dataset`."""

from dataclasses import replace
from pathlib import Path

from zoo.agent import Form
from zoo.config import recordings, schema
from zoo.config.document import Document, Place
from zoo.config.prediction import find_truth
from zoo.config.spec import DatasetSpec
from zoo.config.venue import Venue
from zoo.errors import BadInput, summarise
from zoo.spaces import adapt_observations

EXCLUDES = {
    "predict": ("dataset", "action_masks", "score", "eval_env_kwargs"),
    "dataset": ("action_masks", "episodes"),
}


def check_modes(
    document: Document, place: Place, matchup: schema.Matchup, venue: Venue
) -> Venue | None:
    """The venue with what these keys add to it, or None if one is faulty."""
    checks = {"action_masks": check_masks, "predict": check_prediction, "dataset": check_dataset}
    for key, check in checks.items():
        if not getattr(matchup, key):
            continue
        try:
            for other in EXCLUDES.get(key, ()):
                if getattr(matchup, other):
                    raise BadInput(f"it cannot be combined with '{other}'. Remove one")
            if key in EXCLUDES and matchup.metric == "online":
                raise BadInput("it leaves no 'online' score to rank by. Use 'final' or 'auc'")
            venue = check(matchup, venue, document.folder)
        except Exception as error:
            document.report((*place, key), f"'{key}': {summarise(error).rstrip('.')}.")
            return None
    return venue


def check_masks(matchup: schema.Matchup, venue: Venue, folder: Path) -> Venue:
    """Whether there are masks is checked for each agent, as its wrappers may bring them."""
    return replace(
        venue,
        spec=replace(venue.spec, masked=True),
        eval_spec=replace(venue.eval_spec, masked=True),
        eval_model=venue.eval_model.restricted() if venue.eval_model else None,
    )


def check_prediction(matchup: schema.Matchup, venue: Venue, folder: Path) -> Venue:
    assert matchup.predict is not None
    if venue.eval_model is None:
        raise BadInput(
            "exact values need a finite model, and no plugin has one of this environment"
        )
    index = adapt_observations(venue.env.observation_space, [Form.INDEX])
    find_truth(matchup.predict, venue.eval_model, index)
    return venue


def check_dataset(matchup: schema.Matchup, venue: Venue, folder: Path) -> Venue:
    path = (folder / Path(matchup.dataset or "").expanduser()).absolute()
    columns, digest = recordings.read(path)
    rows = len(columns["reward"])
    if matchup.steps and matchup.steps < rows:
        raise BadInput(f"'steps' must be at least its {rows:,} rows, or some would go unseen")
    return replace(venue, recording=columns, dataset=DatasetSpec(str(path), digest, rows))
