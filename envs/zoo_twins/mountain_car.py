import math

import numpy as np
from gymnasium.envs.classic_control import MountainCarEnv
from numpy.typing import NDArray

from zoo import compiled

START_LOW, START_HIGH = -0.6, -0.4


@compiled
class MountainCar:
    """Moore's (1990) underpowered car in a valley, whose actions are reverse, coast and forward."""

    bit_exact = True

    def __init__(self, env: MountainCarEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.push, self.gravity, self.max_speed = env.force, env.gravity, env.max_speed
        self.left_wall, self.right_wall = env.min_position, env.max_position
        self.goal, self.goal_velocity = env.goal_position, float(env.goal_velocity)
        self.position, self.velocity = 0.0, 0.0

    def observe(self) -> NDArray[np.float32]:
        observation = np.empty(2, np.float32)
        observation[0], observation[1] = self.position, self.velocity
        return observation

    def reset(self) -> NDArray[np.float32]:
        self.position = START_LOW + (START_HIGH - START_LOW) * self.rng.random()
        self.velocity = 0.0
        return self.observe()

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool]:
        acceleration = (action - 1) * self.push - self.gravity * math.cos(3 * self.position)
        self.velocity = min(max(self.velocity + acceleration, -self.max_speed), self.max_speed)
        self.position = min(max(self.position + self.velocity, self.left_wall), self.right_wall)
        if self.position == self.left_wall:
            self.velocity = max(self.velocity, 0.0)
        arrived = self.position >= self.goal and self.velocity >= self.goal_velocity
        return self.observe(), -1.0, arrived
