import io
import json

import gymnasium
import numpy as np
import pytest

from zoo.cli.record_dataset import record
from zoo.environments import dataset_files
from zoo.planning.plan import load_plan

# On the map S.G: right and right again reach the goal.
CSV = """\
observation,action,reward,next_observation,terminated
0,3,-0.01,0,0
0,1,-0.01,1,0
1,3,-0.01,0,0
1,1,1,2,1
"""
LINE = {"env": "zoo/GridWorld-v0", "env_kwargs": {"map": "S.G"}, "dataset": "steps.csv"}


def file(**change):
    return {"matchups": {"m": {**LINE, "agents": ["q-learning"], **change}}}


def test_q_learning_learns_from_a_file_that_a_user_made(train, write):
    write(CSV, "steps.csv")
    auto, python = (train("q-learning", engine=e, steps=200, **LINE)[0] for e in ("auto", "python"))
    assert auto.final == python.final == auto.optimum
    assert (auto.engine, python.engine, auto.online, auto.episodes) == (
        "compiled",
        "python",
        None,
        0,
    )
    assert train("q-learning", **LINE)[0].steps == 4  # one pass, by default


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r\n").encode(),
        CSV.replace(",", ", ") + "\n,,,,\n",
        CSV.replace("next_observation", "Next Observation").replace(",1\n", ",TRUE\n"),
        "".join(f"{name},{line}\n" for name, line in zip(" abcd", CSV.split(), strict=True)),
    ],
)
def test_a_csv_as_people_save_it_reads_as_the_clean_one(write, content):
    found, clean = (dataset_files.read(write(text, "steps.csv"))[0] for text in (content, CSV))
    assert {k: v.tolist() for k, v in found.items()} == {k: v.tolist() for k, v in clean.items()}


def test_the_key_follows_the_files_content_and_not_its_name(write):
    def key(content, name):
        write(content, name)
        return load_plan(write(file(dataset=name))).matchups[0].entries[0].key

    assert key(CSV, "a.csv") == key(CSV, "b.csv") != key(CSV.replace("1,1,1", "1,1,2"), "a.csv")


@pytest.mark.parametrize("suffix", ["csv", "npz"])
@pytest.mark.parametrize("env_id", ["Blackjack-v1", "Pendulum-v1"])
def test_a_recording_holds_the_environments_real_steps(write, tmp_path, env_id, suffix):
    matchup = {"env": env_id, "steps": 250, "agents": ["random"], "evaluations": 1}
    path = tmp_path / f"steps.{suffix}"
    record(write({"matchups": {"m": {**matchup, "final_episodes": 1}}}), "m", "random", path, 3)
    columns = dataset_files.read(path)[0]
    seed = np.random.SeedSequence(3, spawn_key=(1, 0)).generate_state(1)[0]
    env = gymnasium.make(env_id)
    observation = env.reset(seed=int(seed))[0]
    assert len(columns["reward"]) == 250
    for before, action, *rest in zip(*(columns[name] for name in dataset_files.NAMES), strict=True):
        assert np.array_equal(before, observation)
        action = action.astype(np.float32) if env.action_space.shape else int(action[0])
        observation, reward, terminated, truncated, _ = env.step(action)
        assert np.array_equal(np.concatenate(rest), [reward, *observation, terminated, truncated])
        if terminated or truncated:
            observation = env.reset()[0]


def test_record_and_then_learn_with_no_interaction(zoo, write):
    write("""
        seeds: 2
        x-lake: &lake {env: FrozenLake-v1, env_kwargs: {is_slippery: no}}
        x-learners: &learners [q-learning, dqn: {gamma: 0.9}]
        matchups:
          wander: {<<: *lake, steps: 5000, agents: [random]}
          study: {<<: *lake, dataset: walk.npz, steps: 4e4, agents: *learners}
    """)
    assert "Wrote 5,000 steps" in zoo("record", "zoo.yaml", "wander", "random", "walk.npz").stderr
    assert "exists" in zoo("record", "zoo.yaml", "wander", "random", "walk.npz", status=2).stderr
    zoo("run", "zoo.yaml", "--only", "study")
    assert [run["final"] for run in json.loads(zoo("export", "results/zoo").stdout)] == [1] * 4


def archive(observation):
    content, zero, anything = io.BytesIO(), np.zeros(1), np.array([{}], object)
    columns = {"action": zero, "reward": zero, "terminated": zero, "info": anything}
    np.savez(content, observation=observation, next_observation=observation, **columns)
    return content.getvalue()


PIXELS = {"dataset": "steps.npz", "env": "zoo/PixelGridWorld-v0", "agents": ["dqn"]}


@pytest.mark.parametrize(
    ("content", "change", "message"),
    [
        (CSV, {"dataset": "gone.csv"}, "cannot read gone.csv"),
        (CSV, {"dataset": "steps.txt"}, "must end in"),
        (archive(np.array([{}], object)), {"dataset": "steps.npz"}, "allow_pickle"),
        (archive(np.zeros((1, 3, 36, 36), np.uint8)), PIXELS, "not (36, 36, 3)"),
        (CSV, {"agents": [{"dqn": {"wrappers": ["gymnasium.Wrapper"]}}]}, "the agent's 'wrappers'"),
        (CSV, {"dataset": "steps.npz"}, "not a zip file"),
        (CSV.replace("reward", "r"), {}, "has no 'reward'"),
        (CSV.replace(",", ";"), {}, "not separated by commas"),
        (CSV.replace("-0.01", "-0,01"), {}, "line 2 has 6 cells"),
        (CSV.replace("1,1,1", "1,1,one"), {}, "line 5 has 'one' for 'reward'"),
        (CSV.replace("1,1,1", "1,1,nan"), {}, "step 4 has the 'reward' nan"),
        (CSV.replace("1,1,1", "1,4,1"), {}, "step 4 has the 'action' 4.0"),
        (CSV.replace("1,1,1,2", "1,1,1,-1"), {}, "not in Discrete(3)"),
        (CSV.split()[0], {}, "a row for each step"),
        (CSV, {"env": "CartPole-v1", "env_kwargs": {}}, "has 1 numbers a step, and needs 4"),
        (CSV, {"steps": 3}, "at least its 4 rows"),
        (CSV, {"episodes": 3}, "cannot be combined"),
        (CSV, {"agents": ["sarsa"]}, "only from its own actions"),
        (CSV, {"agents": [{"q-learning": {"correction": "importance"}}]}, "how likely"),
    ],
    ids=range(19),
)
def test_a_file_that_cannot_be_learned_from_is_refused(write, problems, content, change, message):
    for name in ("steps.csv", "steps.npz"):
        write(content, name)
    (found,) = problems(file(**change))
    assert message in found


def test_a_labels_wrappers_are_refused_too(write, problems):
    write(CSV, "steps.csv")
    labels = {"agents": {"mine": {"use": "q-learning", "wrappers": ["gymnasium.Wrapper"]}}}
    (found,) = problems(file(agents=["mine"]) | labels)
    assert "the agent's 'wrappers'" in found


IN_PLACE = """
    import gymnasium
    import numpy as np
    import zoo

    class Count(gymnasium.Env):
        observation_space = gymnasium.spaces.Tuple([gymnasium.spaces.Box(0, 9, (1,))])
        action_space = gymnasium.spaces.Box(-1, 1, (1,))

        def reset(self, seed=None, options=None):
            self.shown = (np.zeros(1, np.float32),)
            return self.shown, {}

        def step(self, action):
            action *= 100
            self.shown[0][0] += 1
            return self.shown, 0.0, False, False, {}

    gymnasium.register("Count-v0", Count, max_episode_steps=5)

    class Raw(zoo.Agent):
        observation_forms = action_forms = (zoo.Form.RAW,)

        def act(self, observation):
            return np.full(1, 0.5, np.float32)

        def learn(self, step):
            assert (step.action, step.next_observation[0]) == (0.5, step.observation[0] + 1)

        def decide(self, observation, rng):
            return self.act(observation)
"""


def test_an_environment_cannot_change_what_an_agent_or_a_recording_holds(write, tmp_path):
    write(IN_PLACE, "count.py")
    matchups = {"m": {"env": "Count-v0", "steps": 3, "agents": ["raw"], "final_episodes": 1}}
    path = tmp_path / "steps.csv"
    assert record(write({"plugins": ["count.py"], "matchups": matchups}), "m", "raw", path, 0)
    assert dataset_files.read(path)[0]["action"].ravel().tolist() == [0.5] * 3
