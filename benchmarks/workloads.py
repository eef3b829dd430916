"""The DQN workloads, in Stable-Baselines3's terms, so that every side can read them."""

from dataclasses import dataclass, field, replace

from engine_rows import ONE_SCORE, gridworld

SMALL = {  # Stable-Baselines3's defaults
    "net_arch": [64, 64],
    "learning_rate": 1e-4,
    "batch_size": 32,
    "buffer_size": 1_000_000,
    "learning_starts": 100,
    "target_update_interval": 10_000,
    "train_freq": 4,
    "gradient_steps": 1,
    "exploration_fraction": 0.1,
    "exploration_final_eps": 0.05,
}
WIDE = {  # RL Baselines3 Zoo's settings for CartPole
    "net_arch": [256, 256],
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
}
ADDITIONS = {"double": True, "dueling": True, "per": True}


@dataclass(frozen=True)
class Workload:
    settings: dict
    steps: int
    peer_steps: int  # a slow peer's rate is taken from a shorter run
    problem: dict = field(default_factory=lambda: {"env": "CartPole-v1"})  # a matchup's keys

    def changed(self, **settings):
        return replace(self, settings=self.settings | settings)

    def matchup(self, **keys):
        agent = {"dqn": {"preset": "sb3", **self.settings}}
        return {**self.problem, "steps": self.steps, "agents": [agent], **keys}

    def sliced(self):
        """The settings for `peer_steps`, with no greater a share of steps that make updates."""
        waiting = -(-self.settings["learning_starts"] * self.peer_steps // self.steps)
        return self.settings | {"learning_starts": waiting}


small = Workload(SMALL, 50_000, 8000)
wide = Workload(WIDE, 50_000, 12_800)
million = Workload(SMALL, 1_200_000, 4000)

PIXELS = {"env": "zoo/PixelGridWorld-v0", "max_episode_steps": 50}
FRAMES = {
    "env_kwargs": gridworld(28)["env_kwargs"],
    "wrappers": [
        {"gymnasium.wrappers.GrayscaleObservation": {}},
        {"gymnasium.wrappers.FrameStackObservation": {"stack_size": 4}},
    ],
}
CNN = SMALL | {"net_arch": [], "buffer_size": 10_000, "learning_starts": 20}
colour = Workload(CNN, 4000, 1000, PIXELS)
frames = Workload(CNN, 500, 250, PIXELS | FRAMES | ONE_SCORE)

SHAPES = {
    "widths 100 and 37": Workload(SMALL | {"net_arch": [100, 37]}, 50_000, 2000),
    "three layers of 64": Workload(SMALL | {"net_arch": [64, 64, 64]}, 50_000, 2000),
    "batches of 8": Workload(SMALL | {"batch_size": 8}, 50_000, 2000),
    "batches of 512": Workload(SMALL | {"batch_size": 512}, 20_000, 1200),
    "Taxi, 500 one-hot states": Workload(SMALL, 50_000, 2000, {"env": "Taxi-v4"}),
    "200×200 gridworld, 40,000 one-hot states": Workload(SMALL, 50_000, 160, gridworld(200)),
}
