"""The limit on an episode's length, where the matchup sets none."""

from gymnasium.envs.registration import EnvSpec as Registration

NO_LIMIT = -1  # the `max_episode_steps` with which gymnasium.make adds no time limit


def registered_limit(registration: Registration) -> int | None:
    # An Atari game has a limit of its own, which Gymnasium does not know of.
    return registration.max_episode_steps or registration.kwargs.get("max_num_frames_per_episode")


def default_limit(has_model: bool) -> int:
    """The limit for an environment that has none of its own."""
    return 1_000 if has_model else 10_000
