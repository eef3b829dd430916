import math

import numpy as np
from gymnasium.envs.classic_control import AcrobotEnv
from numpy.typing import NDArray

from zoo import compiled

# The angles of the shoulder and the elbow and then their speeds, or the rates of change of those.
State = tuple[float, float, float, float]

GRAVITY = 9.8
SPREAD = 0.1  # an episode starts with each variable this near to zero


@compiled
class Acrobot:
    """Sutton's (1996) two links with a motor at the elbow, stepped by fourth-order Runge–Kutta.

    The state, the rewards and every step's observation match Gymnasium's to the last bit, so the
    order of the arithmetic matters. The observation of a reset does not: there Gymnasium takes
    NumPy's float32 sine and cosine, which depend on the processor and can be one unit in the last
    place (6e-8) from the rounded float64 ones used here. That error does not enter the state.
    """

    bit_exact = False

    def __init__(self, env: AcrobotEnv) -> None:
        self.rng = np.random.default_rng(0)
        self.tick, self.torques = env.dt, np.array(env.AVAIL_TORQUE, np.float64)
        self.max_shoulder_spin, self.max_elbow_spin = env.MAX_VEL_1, env.MAX_VEL_2
        self.upper_mass, self.lower_mass = env.LINK_MASS_1, env.LINK_MASS_2
        self.upper_centre, self.lower_centre = env.LINK_COM_POS_1, env.LINK_COM_POS_2
        self.length, self.link_inertia = env.LINK_LENGTH_1, env.LINK_MOI
        # NumPy squares a scalar with `pow`. A constant exponent would compile to x * x instead,
        # which can differ in the last bit.
        self.two = 2.0
        self.state = np.zeros(4)

    def observe(self) -> NDArray[np.float32]:
        observation = np.empty(6, np.float32)
        for joint in range(2):
            observation[2 * joint] = math.cos(self.state[joint])
            observation[2 * joint + 1] = math.sin(self.state[joint])
            observation[4 + joint] = self.state[2 + joint]
        return observation

    def reset(self) -> NDArray[np.float32]:
        for i in range(4):
            self.state[i] = np.float32(-SPREAD + 2 * SPREAD * self.rng.random())
        return self.observe()

    def rates(self, state: State, torque: float) -> State:
        """The equations of motion, with both angles 0 when it hangs straight down."""
        shoulder, elbow, shoulder_spin, elbow_spin = state
        cos, sin = math.cos(elbow), math.sin(elbow)
        mass, length, centre, own = (
            self.lower_mass,
            self.length,
            self.lower_centre,
            self.link_inertia,
        )

        reach = length**2 + centre**2 + 2 * length * centre * cos
        shoulder_inertia = self.upper_mass * self.upper_centre**2 + mass * reach + own + own
        shared_inertia = mass * (centre**2 + length * centre * cos) + own
        elbow_inertia = mass * centre**2 + own - shared_inertia**self.two / shoulder_inertia

        upper_moment = self.upper_mass * self.upper_centre + mass * length
        upper_weight = upper_moment * GRAVITY * math.cos(shoulder - math.pi / 2)
        lower_weight = mass * centre * GRAVITY * math.cos(shoulder + elbow - math.pi / 2)
        coupling = mass * length * centre
        coriolis = 2 * coupling * elbow_spin * shoulder_spin * sin
        load = -coupling * elbow_spin**self.two * sin - coriolis + upper_weight + lower_weight
        centrifugal = coupling * shoulder_spin**self.two * sin

        drive = torque + shared_inertia / shoulder_inertia * load - centrifugal - lower_weight
        elbow_acceleration = drive / elbow_inertia
        shoulder_acceleration = -(shared_inertia * elbow_acceleration + load) / shoulder_inertia
        return shoulder_spin, elbow_spin, shoulder_acceleration, elbow_acceleration

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool]:
        state, torque = self.state, self.torques[action]
        now = (state[0], state[1], state[2], state[3])
        k1 = self.rates(now, torque)
        k2 = self.rates(advanced(now, k1, self.tick / 2), torque)
        k3 = self.rates(advanced(now, k2, self.tick / 2), torque)
        k4 = self.rates(advanced(now, k3, self.tick), torque)
        for i in range(4):
            state[i] += self.tick / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
        state[0], state[1] = wrapped(state[0]), wrapped(state[1])
        state[2] = min(max(state[2], -self.max_shoulder_spin), self.max_shoulder_spin)
        state[3] = min(max(state[3], -self.max_elbow_spin), self.max_elbow_spin)
        raised = -math.cos(state[0]) - math.cos(state[0] + state[1]) > 1
        return self.observe(), 0.0 if raised else -1.0, raised


@compiled
def advanced(state: State, rates: State, time: float) -> State:
    return (
        state[0] + time * rates[0],
        state[1] + time * rates[1],
        state[2] + time * rates[2],
        state[3] + time * rates[3],
    )


@compiled
def wrapped(angle: float) -> float:
    """Into −π to π, a turn at a time: a remainder would round differently."""
    while abs(angle) > math.pi:
        angle -= math.copysign(math.tau, angle)
    return angle
