"""A run's key: a hash of everything but the seed that decides its result."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from zoo.provenance.code import Fingerprint
from zoo.records.spec import RunSpec

ENGINE = "zoo.engine.run"


@dataclass(frozen=True)
class Provenance:
    """What a key was made from. The store keeps it, to say what has changed since."""

    settings: dict[str, Any]  # what the matchup file decides, by the names that it uses
    params: dict[str, Any]  # as resolved
    versions: dict[str, str]
    code: dict[str, str]

    @property
    def key(self) -> str:
        """Parameters count as resolved, so that writing out a default changes nothing."""
        return hashed({**vars(self), "settings": {**self.settings, "given": None}})

    @property
    def settings_hash(self) -> str:
        """The same for runs that the file describes alike, whatever the code behind them."""
        return hashed(self.settings)


def hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def plain(value: Any) -> Any:
    """`value` as JSON data."""
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def settings_of(spec: RunSpec) -> dict[str, Any]:
    """Labels, paths and time limits are left out, because no score depends on them."""
    training, scoring = plain(spec.env.kwargs), plain(spec.eval_env.kwargs)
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
    return dict(plain(settings))


def provenance_of(
    spec: RunSpec, params: Mapping[str, Any], code: Fingerprint, facts: Mapping[str, Any]
) -> Provenance:
    """`facts` are further things that count as code, by a name that a message can use."""
    more = {name: hashed(plain(fact)) for name, fact in facts.items()}
    return Provenance(settings_of(spec), plain(params), code.versions, {**code.digests, **more})
