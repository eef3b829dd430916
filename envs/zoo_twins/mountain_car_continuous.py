import math

import numpy as np
from gymnasium.envs.classic_control import Continuous_MountainCarEnv
from numpy.typing import NDArray

from zoo import compiled
from zoo_twins.mountain_car import START_HIGH, START_LOW

GRAVITY, FUEL_COST, PRIZE = 0.0025, 0.1, 100.0


@compiled
class MountainCarContinuous:
    """The mountain car with a throttle from −1 to 1, which pays for the square of it.

    Gymnasium's state is float64 after a reset and float32 after a step, and its constants take
    the type of what they meet. So an episode's first step rounds differently from the rest.
    """

    bit_exact = True

    def __init__(self, env: Continuous_MountainCarEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.power, self.max_speed = np.float32(env.power), env.max_speed
        self.left_wall, self.right_wall = env.min_position, env.max_position
        self.goal, self.goal_velocity = env.goal_position, float(env.goal_velocity)
        self.position, self.velocity, self.first_step = 0.0, 0.0, True

    def rounded(self, value: float) -> float:
        """To the state's type. A float64 sum or product of float32s rounds to the float32 one."""
        return value if self.first_step else np.float64(np.float32(value))

    def observe(self) -> NDArray[np.float32]:
        observation = np.empty(2, np.float32)
        observation[0], observation[1] = self.position, self.velocity
        return observation

    def reset(self) -> NDArray[np.float32]:
        self.position = START_LOW + (START_HIGH - START_LOW) * self.rng.random()
        self.velocity, self.first_step = 0.0, True
        return self.observe()

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool]:
        max_speed, left_wall = self.rounded(self.max_speed), self.rounded(self.left_wall)
        slope = np.float32(GRAVITY * math.cos(self.rounded(3 * self.position)))
        velocity = self.rounded(self.velocity + np.float64(action[0] * self.power - slope))
        velocity = min(max(velocity, -max_speed), max_speed)
        position = self.rounded(self.position + velocity)
        position = min(max(position, left_wall), self.rounded(self.right_wall))
        if position == left_wall:
            velocity = max(velocity, 0.0)
        fast_enough = velocity >= self.rounded(self.goal_velocity)
        arrived = bool(position >= self.rounded(self.goal) and fast_enough)
        self.first_step = False
        self.position, self.velocity = self.rounded(position), self.rounded(velocity)
        throttle = np.float64(action[0])
        reward = (PRIZE if arrived else 0.0) - throttle * throttle * FUEL_COST
        return self.observe(), reward, arrived
