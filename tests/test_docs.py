"""The manual's examples work, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

from zoo.conformance import check
from zoo.planning.plan import load_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_MATCHUPS = ("baselines", "matchups", "plugins", "prediction")


def first_block(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.fixture
def guide(write, tmp_path, monkeypatch):
    """The guide's files by name, also written to the current folder. Each block names its own."""
    text = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", text, re.DOTALL))
    assert len(files) == text.count("```python")
    for name, code in files.items():
        write(code, name)
    monkeypatch.chdir(tmp_path)
    return files


def test_the_guides_first_agent_is_short_and_learns_alike_when_compiled(guide, train):
    assert len(guide["my_agent.py"].splitlines()) < 30
    matchup = {"env": "zoo/GridWorld-v0", "steps": 3000, "max_episode_steps": 50}
    (plain,) = train("optimist", plugin=guide["my_agent.py"], **matchup)
    (fast,) = train("fastoptimist", plugin=guide["fast.py"], **matchup)
    assert (plain.final, plain.engine) == (plain.optimum, "python")
    assert (fast.final, fast.online, fast.engine) == (plain.final, plain.online, "compiled")


@pytest.mark.parametrize(("name", "file"), [("script", "script.py"), ("Ladder-v0", "ladder.py")])
def test_the_guides_plugin_passes_every_check(guide, name, file):
    findings = [each for each in check(name, plugins=[file]) if each.check != "compiled"]
    assert [str(each) for each in findings if each.status != "passed"] == []


def test_the_guides_test_passes(guide):
    runpy.run_path("test_mine.py")["test_my_agent"]()


def test_the_guides_variants_learn_and_differ_from_dqn(guide, train):
    names = ("dqn", "logcosh", "withnewest", "boltzmann")
    matchup = {"env": "zoo/GridWorld-v0", "env_kwargs": {"map": ["S.P", "..G"]}, "steps": 1000}
    matchup |= {"max_episode_steps": 30, "plugin": guide["variants.py"]}
    results = [train(name, engine="python", **matchup)[0] for name in names]
    assert min(result.final for result in results) > 0.9
    assert len({result.gauges["td_error"][-1] for result in results}) == len(names)


def test_a_plugin_can_just_register_environments(guide, train):
    (result,) = train("value-iteration", "Pond-v0", plugin=guide["lakes.py"], steps=1)
    assert result.final == result.optimum > 0


VECTORISED = """
    import gymnasium
    import zoo

    class Vectorised(zoo.SelfTrainingAgent):
        def train(self, env):
            counted = gymnasium.wrappers.RecordEpisodeStatistics(env)
            envs, returns = gymnasium.vector.SyncVectorEnv([lambda: counted]), zoo.Gauge("return")
            envs.reset(seed=1)
            while True:
                if "episode" in (info := envs.step(envs.action_space.sample())[-1]):
                    returns.add(info["episode"]["r"][0])

        def decide(self, observation, rng):
            return 0
"""


def test_a_script_can_keep_its_vector_environment(train):
    (result,) = train("vectorised", "Taxi-v4", plugin=VECTORISED, steps=450, evaluations=1)
    assert (result.steps, result.gauges["return"]) == (450, [result.online])


@pytest.mark.parametrize("page", ["README", *(f"docs/{name}" for name in WITH_MATCHUPS)])
def test_a_pages_matchup_file_is_valid(guide, write, page):
    assert load_plan(write(first_block(f"{page}.md", "yaml"))).specs


@pytest.mark.parametrize(
    "file",
    [
        *(f"examples/{name}.yaml" for name in ("control", "classic", "classic-tuning")),
        *(f"benchmarks/{name}.yaml" for name in ("parity", "half-budget", "additions")),
    ],
)
def test_an_example_is_valid(file):
    assert load_plan(ROOT / file).specs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings),
        ]


def test_the_agents_page_is_what_their_declarations_say():
    page = runpy.run_path(ROOT / "docs/update_agents.py")["page"]()
    written = (ROOT / "docs/agents.md").read_text(encoding="utf-8")
    assert written == page, "run python docs/update_agents.py"


def test_the_variants_of_q_learning_learn_and_differ(train):
    names, plugin = (
        ("q-learning", "soft-q", "hysteretic", "boltzmann"),
        first_block("docs/classic.md", "python"),
    )
    matchup = {"env": "zoo/GridWorld-v0", "env_kwargs": {"map": ["S.P", "..G"]}, "steps": 1000}
    results = [train(name, engine="python", plugin=plugin, **matchup)[0] for name in names]
    assert min(result.final for result in results) > 0.9
    assert len({tuple(result.gauges["td_error"]) for result in results}) == len(names)
