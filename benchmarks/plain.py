"""A plugin in plain Python, and an environment so cheap that any overhead in the loop shows."""

import gymnasium
import numpy as np

import zoo


class PlainQ(zoo.Agent):
    def __init__(self, task, rng):
        self.rng, self.n_actions = rng, task.n_actions
        self.q = np.zeros((task.n_observations, task.n_actions))

    def act(self, observation):
        if self.rng.random() < 0.1:
            return int(self.rng.integers(self.n_actions))
        return int(self.q[observation].argmax())

    def learn(self, step):
        future = 0.0 if step.terminated else 0.99 * self.q[step.next_observation].max()
        at = step.observation, step.action
        self.q[at] += 0.1 * (step.reward + future - self.q[at])

    def decide(self, observation, rng):
        return int(self.q[observation].argmax())


class Chain(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(20)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state = self.state + 1 if action else 0
        return self.state, float(self.state == 19), self.state == 19, False, {}


gymnasium.register("Chain-v0", Chain, max_episode_steps=100)


@zoo.hookimpl
def zoo_agents():
    return {"plain-q": PlainQ}
