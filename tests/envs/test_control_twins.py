import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import (
    AcrobotEnv,
    Continuous_MountainCarEnv,
    MountainCarEnv,
    PendulumEnv,
)

from zoo.compiler import is_lowered, lower
from zoo_twins import zoo_environments, zoo_model, zoo_twin


def side_by_side(env_id, kwargs, state_of, policy, steps, limit=300):
    """Step an environment with its twin, and return its states and the number of terminations."""
    env = gymnasium.make(env_id, **kwargs).unwrapped
    twin = lower(zoo_twin(env))
    assert is_lowered(twin)
    env.np_random, twin.rng = np.random.default_rng(5), np.random.default_rng(5)
    states, terminations = [], 0
    while len(states) < steps:
        first, expected = twin.reset(), env.reset()[0]
        np.testing.assert_array_max_ulp(first, expected, 0 if twin.bit_exact else 1)
        for _ in range(limit):
            action = policy(env.state)
            ours, theirs = twin.step(action), env.step(action)
            assert ours[0].tobytes() == theirs[0].tobytes()
            assert ours[1:] == theirs[1:3]
            states.append([float(value) for value in env.state])
            assert list(state_of(twin)) == states[-1]
            if ours[2]:
                terminations += 1
                break
    return np.array(states), terminations


def car_state(twin):
    return twin.position, twin.velocity


@pytest.mark.parametrize("goal_velocity", [0, 0.03])
def test_mountain_car(rng, goal_velocity):
    def swing(state):
        return int(rng.integers(3)) if rng.random() < 0.2 else 2 * int(state[1] > 0)

    options = {"goal_velocity": goal_velocity}
    states, terminations = side_by_side("MountainCar-v0", options, car_state, swing, 10_000)
    assert terminations > 0
    assert states[:, 0].min() == -1.2


@pytest.mark.parametrize("goal_velocity", [0, 0.03])
def test_continuous_mountain_car(rng, goal_velocity):
    def swing(state):
        return np.clip(rng.normal(np.sign(state[1]), 0.7, 1), -1, 1).astype(np.float32)

    env_id, options = "MountainCarContinuous-v0", {"goal_velocity": goal_velocity}
    states, terminations = side_by_side(env_id, options, car_state, swing, 10_000)
    assert terminations > 0
    assert states[:, 0].min() == np.float32(-1.2)


@pytest.mark.parametrize(
    ("env_id", "actions"),
    [("MountainCar-v0", (0, 2)), ("MountainCarContinuous-v0", np.float32([[-1], [1]]))],
)
def test_a_car_that_cannot_finish_meets_the_right_wall_and_the_speed_limit(env_id, actions):
    def swing(state):
        return actions[int(state[1] > 0 and state[0] < 0.59)]

    states, terminations = side_by_side(env_id, {"goal_velocity": 1}, car_state, swing, 3000, 1000)
    assert terminations == 0
    assert np.float32(states[:, 0].max()) == np.float32(0.6)
    assert np.float32(states[:, 1].min()) == np.float32(-0.07)


@pytest.mark.parametrize("options", [{}, {"g": 9.81}, {"g": 2}])
def test_pendulum(rng, options):
    def spin_up(state):
        return np.clip(rng.normal(np.sign(state[1]), 1.5, 1), -2, 2).astype(np.float32)

    states, _ = side_by_side("Pendulum-v1", options, lambda t: (t.angle, t.spin), spin_up, 10_000)
    assert (states[:, 1].min(), states[:, 1].max()) == (-8, 8)


def test_acrobot(rng):
    def pump(state):
        return int(rng.integers(3)) if rng.random() < 0.3 else 2 * int(state[3] > 0)

    states, terminations = side_by_side("Acrobot-v1", {}, lambda twin: twin.state, pump, 10_000)
    assert terminations > 20
    assert np.abs(np.diff(states[:, 1])).max() > 5  # the elbow went over the top


def test_acrobot_at_its_speed_limits(rng):
    env = AcrobotEnv()
    twin = lower(zoo_twin(env))
    limits = np.array([np.pi, np.pi, env.MAX_VEL_1, env.MAX_VEL_2])
    clipped = np.zeros(4)
    for action in rng.integers(3, size=500).tolist():
        twin.state[:] = env.state = rng.uniform(-limits, limits)
        assert twin.step(action)[1:] == env.step(action)[1:3]
        assert np.array_equal(twin.state, env.state)
        clipped += np.abs(env.state) == limits
    assert clipped[2:].all()


def altered(env, **attributes):
    vars(env).update(attributes)
    return env


@pytest.mark.parametrize(
    "env",
    [
        altered(AcrobotEnv(), book_or_nips="nips"),
        altered(AcrobotEnv(), torque_noise_max=0.1),
        PendulumEnv(g=np.float32(9.81)),
        MountainCarEnv(goal_velocity="fast"),
        Continuous_MountainCarEnv(goal_velocity=np.float64(0.01)),
        type("Subclass", (PendulumEnv,), {})(),
    ],
)
def test_in_doubt_there_is_no_twin(env):
    assert zoo_twin(env) is None


def test_every_listed_environment_is_known():
    for env_id in zoo_environments():
        env = gymnasium.make(env_id).unwrapped
        assert zoo_twin(env) or zoo_model(env)
