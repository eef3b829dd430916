"""Computes a run's key: a hash of everything that decides its result, except the seed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from zoo.provenance.code import Fingerprint
from zoo.records.json_data import to_json_data
from zoo.records.spec import RunSpec

ENGINE = "zoo.engine.run"


@dataclass(frozen=True)
class Provenance:
    """What a key was made from. The store keeps it, to say what has changed since."""

    settings: dict[str, Any]  # what the matchup file decides, by the names that it uses
    params: dict[str, Any]  # the final values of the agent's parameters
    versions: dict[str, str]  # of Python and of published libraries
    code: dict[str, str]  # digests of all other code

    @property
    def key(self) -> str:
        """The run's key. It uses the final parameters, so writing out a default changes nothing."""
        return hashed({**vars(self), "settings": {**self.settings, "given": None}})

    @property
    def settings_hash(self) -> str:
        """A hash of the matchup file's settings alone, which stays the same when code changes."""
        return hashed(self.settings)


def hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def settings_of(spec: RunSpec) -> dict[str, Any]:
    """The settings that can affect a score. Labels, paths and time limits are left out."""
    training, scoring = to_json_data(spec.env.kwargs), to_json_data(spec.eval_env.kwargs)
    settings = {
        "use": spec.agent,
        "given": spec.given,
        "env": spec.env.id,
        "env_kwargs": training,
        "eval_env_kwargs": scoring if scoring != training else None,
        "max_episode_steps": spec.env.max_episode_steps,
        "action_masks": spec.env.masked,
        spec.budget.unit: spec.budget.amount,
        "wrappers": spec.wrappers,
        "score": spec.score and {"info": spec.score.info, "reduce": spec.score.reduce},
        "predict": spec.prediction,
        "dataset": spec.dataset and spec.dataset.digest,
        "evaluations": spec.evaluations,
        "eval_episodes": spec.eval_episodes,
        "final_episodes": spec.final_episodes,
        "files": spec.files,
    }
    return dict(to_json_data(settings))


def provenance_of(
    spec: RunSpec, params: Mapping[str, Any], code: Fingerprint, facts: Mapping[str, Any]
) -> Provenance:
    """A run's provenance. `facts` are more values to hash with the code, named for messages."""
    more = {name: hashed(to_json_data(fact)) for name, fact in facts.items()}
    return Provenance(
        settings_of(spec), to_json_data(params), code.versions, {**code.digests, **more}
    )
