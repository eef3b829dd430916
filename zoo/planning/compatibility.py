"""Checks that a kind of agent, such as a planner or a predictor, suits a kind of matchup."""

from zoo.environments.bounds.datasets import check_columns
from zoo.environments.checks.before_training import WrappedEnvInfo
from zoo.interface.agent import Agent, Planner, Predictor
from zoo.interface.errors import Unsuitable
from zoo.planning.env_check import CheckedEnv
from zoo.records.spec import RunSpec

MAX_PLAN = 500_000_000  # the largest table of actions for a planner: episode limit × states


def require_compatible(
    cls: type[Agent], checked: CheckedEnv, stack: WrappedEnvInfo, spec: RunSpec, shared: RunSpec
) -> None:
    """Raise Unsuitable if the agent cannot take part. `shared` holds the matchup's own settings."""
    if issubclass(cls, Predictor) and not spec.prediction:
        raise Unsuitable("it estimates a given policy's values, so the matchup needs 'predict'")
    if spec.prediction and not issubclass(cls, Predictor):
        raise Unsuitable("it learns a policy, and this matchup has 'predict'")
    if spec.prediction and spec.wrappers:
        raise Unsuitable("exact values come from the model, which knows nothing of 'wrappers'")
    if issubclass(cls, Planner):
        if checked.n_states is None:
            raise Unsuitable("it plans on a finite model, and no plugin has one for this matchup")
        if spec.wrappers or spec.score:
            raise Unsuitable("it plans on the model, which knows nothing of 'wrappers' or 'score'")
        if checked.n_states * spec.env.max_episode_steps > MAX_PLAN:
            raise Unsuitable(f"states × max_episode_steps is over {MAX_PLAN:,}, too large a plan")
    elif checked.recording is not None:
        if not cls.learns_offline:
            raise Unsuitable("it learns only from its own actions, and this matchup has 'dataset'")
        if stack.learns:
            raise Unsuitable("a wrapper's running statistics cannot be learned from a 'dataset'")
        check_columns(checked.recording, stack.interface)
    if spec.dataset and len(spec.wrappers) > len(shared.wrappers):
        raise Unsuitable("a dataset is not passed through wrappers. Remove the agent's 'wrappers'")
