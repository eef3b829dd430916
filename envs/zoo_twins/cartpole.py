import math

import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from numpy.typing import NDArray

from zoo import compiled

SPREAD = 0.05  # an episode starts with each variable this near to zero


@compiled
class CartPole:
    """The cart and pole of Barto, Sutton and Anderson (1983), stepped by Euler's method.

    The order of the arithmetic matters: it rounds exactly as Gymnasium's does.
    """

    bit_exact = True

    def __init__(self, env: CartPoleEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.gravity, self.push, self.tick = float(env.gravity), float(env.force_mag), env.tau
        self.mass, self.pole_mass = env.total_mass, env.masspole
        self.half_length, self.moment = env.length, env.polemass_length
        self.max_position, self.max_angle = env.x_threshold, env.theta_threshold_radians
        self.upright_reward, self.fall_reward = (
            (0.0, -1.0) if env._sutton_barto_reward else (1.0, 1.0)
        )
        self.state = np.zeros(4)

    def observe(self) -> NDArray[np.float32]:
        observation = np.empty(4, np.float32)
        for i in range(4):
            observation[i] = self.state[i]
        return observation

    def reset(self) -> NDArray[np.float32]:
        for i in range(4):
            self.state[i] = -SPREAD + 2 * SPREAD * self.rng.random()
        return self.observe()

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool]:
        state = self.state
        velocity, angle, spin = state[1], state[2], state[3]
        cos, sin = math.cos(angle), math.sin(angle)
        force = self.push if action == 1 else -self.push
        drive = (force + self.moment * (spin * spin) * sin) / self.mass
        inertia = self.half_length * (4 / 3 - self.pole_mass * (cos * cos) / self.mass)
        angular_acceleration = (self.gravity * sin - cos * drive) / inertia
        acceleration = drive - self.moment * angular_acceleration * cos / self.mass
        state[0] += self.tick * velocity
        state[1] += self.tick * acceleration
        state[2] += self.tick * spin
        state[3] += self.tick * angular_acceleration
        fallen = bool(abs(state[0]) > self.max_position or abs(state[2]) > self.max_angle)
        return self.observe(), self.fall_reward if fallen else self.upright_reward, fallen
