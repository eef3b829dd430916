import gymnasium
import numpy as np
from gymnasium import spaces


class Panel(gymnasium.Env):
    observation_space = spaces.Dict(x=spaces.Box(-9, 9, (2,)), k=spaces.Discrete(3))
    action_space = spaces.MultiDiscrete([2, 3])

    def look(self):
        x = self.np_random.uniform(-9, 9, 2).astype(np.float32)
        return {"x": x, "k": int(self.np_random.integers(3))}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        return self.look(), float(action.sum()), False, False, {}


gymnasium.register("Panel-v0", Panel, max_episode_steps=12)
