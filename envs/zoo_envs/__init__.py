"""Ordinary Gymnasium environments, which importing this package registers."""

import gymnasium

# Each id's entry point and episode limit.
IDS = {
    "zoo/AliasedCorridor-v0": ("zoo_envs.corridor:AliasedCorridor", 50),
    "zoo/GridWorld-v0": ("zoo_envs.gridworld:GridWorld", None),
    "zoo/MaximisationBias-v0": ("zoo_envs.maximisation_bias:MaximisationBias", None),
    "zoo/PixelGridWorld-v0": ("zoo_envs.pixels:PixelGridWorld", None),
    "zoo/RandomWalk-v0": ("zoo_envs.random_walk:RandomWalk", None),
    "zoo/WindyGridWorld-v0": ("zoo_envs.windy:WindyGridWorld", None),
}

for env_id, (entry_point, limit) in IDS.items():
    gymnasium.register(env_id, entry_point, max_episode_steps=limit)
