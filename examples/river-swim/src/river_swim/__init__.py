"""An example environment package. Its model gives exact scores, and serves as its compiled twin."""

import gymnasium
import numpy as np

import zoo

ID = "RiverSwim-v0"
DOWNSTREAM, UPSTREAM = 0, 1


class RiverSwim(gymnasium.Env):
    """A test of exploration: a small reward is nearby, and a large one is far upstream.

    Going downstream always works, and gives 0.005 at the river's mouth, where episodes start. Going
    upstream advances with probability `headway`, slips back with probability `setback`, and gives 1
    at the source.
    """

    def __init__(self, length=6, headway=0.35, setback=0.05):
        if length < 2 or min(headway, setback) < 0 or headway + setback > 1:
            raise ValueError("length must be 2 or more; headway and setback ≥ 0, with a sum ≤ 1")
        self.observation_space = gymnasium.spaces.Discrete(length)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.table = {}
        for place in range(length):
            down, up = max(place - 1, 0), min(place + 1, length - 1)
            moves = [(headway, up), (1 - headway - setback, place), (setback, down)]
            reward = float(place == length - 1)
            self.table[place] = {
                DOWNSTREAM: [(1.0, down, 0.005 * (place == 0), False)],
                UPSTREAM: [(probability, to, reward, False) for probability, to in moves],
            }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.np_random.random()  # `steps_alike` promises one draw for each reset and each step
        self.place = 0
        return self.place, {}

    def step(self, action):
        outcomes = self.table[self.place][action]
        passed = np.cumsum([each[0] for each in outcomes]) > self.np_random.random()
        _, self.place, reward, terminated = outcomes[passed.argmax()]
        return self.place, reward, terminated, False, {}


gymnasium.register(ID, RiverSwim, max_episode_steps=40)


@zoo.hookimpl
def zoo_environments():
    return [ID]


@zoo.hookimpl
def zoo_model(env):
    if type(env) is not RiverSwim:
        return None
    return zoo.Model.from_table(env.table, start=np.eye(len(env.table))[0], steps_alike=True)
