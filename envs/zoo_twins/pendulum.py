import math

import numpy as np
from gymnasium.envs.classic_control import PendulumEnv
from numpy.typing import NDArray

from zoo import compiled

START_SPIN = 1.0  # an episode starts at any angle, turning at up to this speed
SPIN_COST, TORQUE_COST = 0.1, 0.001


@compiled
class Pendulum:
    """A rod on a weak motor, to be swung up and held at angle 0.

    As in Gymnasium, the terms that hold the torque are float32 and the rest are float64.
    """

    bit_exact = True

    def __init__(self, env: PendulumEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.tick, self.max_spin = env.dt, float(env.max_speed)
        self.pull, self.leverage = 3 * env.g / (2 * env.l), np.float32(3 / (env.m * env.l**2))
        # NumPy squares a scalar with `pow`. A constant exponent would compile to x * x instead,
        # which can differ in the last bit.
        self.two = 2.0
        self.angle, self.spin = 0.0, 0.0

    def observe(self) -> NDArray[np.float32]:
        observation = np.empty(3, np.float32)
        observation[0], observation[1] = math.cos(self.angle), math.sin(self.angle)
        observation[2] = self.spin
        return observation

    def reset(self) -> NDArray[np.float32]:
        self.angle = -math.pi + math.tau * self.rng.random()
        self.spin = -START_SPIN + 2 * START_SPIN * self.rng.random()
        return self.observe()

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool]:
        torque = action[0]
        tilt = (self.angle + math.pi) % math.tau - math.pi
        effort = np.float64(np.float32(TORQUE_COST) * torque ** np.float32(self.two))
        cost = tilt**self.two + SPIN_COST * self.spin**self.two + effort
        acceleration = self.pull * math.sin(self.angle) + np.float64(self.leverage * torque)
        self.spin = min(max(self.spin + acceleration * self.tick, -self.max_spin), self.max_spin)
        self.angle += self.spin * self.tick
        return self.observe(), -cost, False
