from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from zoo.config.json_schema import matchup_schema
from zoo.config.schema import FileConfig, MatchupConfig
from zoo.planning.plan import load_plan
from zoo.registry.plugins import Registry

ROOT = Path(__file__).parents[2]
FILES = [ROOT / "zoo.yaml", ROOT / "zoo/cli/starter.yaml", *sorted(ROOT.glob("examples/**/*.yaml"))]

LOOSE = """
    x-shared: &shared {gamma: 0.9}
    seeds: [3, 1_0]
    baseline: {q-learning: {alpha: 1e-1}}
    plugins:
    agents:
      dqn: {double: no, buffer_size: 5e4, net_arch: [8], wrappers: gymnasium.wrappers.Autoreset}
      slow: {<<: *shared, use: sarsa, features: Table, epsilon: {decay: visits, power: 0.5}}
      slower: {use: slow, alpha: 0.01}
    matchups:
      lake:
        env: frozenlake-v1
        env_kwargs:
        steps: 5e4
        metric: AUC
        seeds: 2
        action_masks: "off"
        agents: [dqn, slow: {gamma: 1}, slower, Random,
                 monte-carlo: {use: dqn, per: false}, sarsa: ]
      walk: {env: zoo/RandomWalk-v0, episodes: 9, predict: random, baseline: ,
             agents: td-prediction}
"""


@pytest.fixture(scope="module")
def validator():
    schema = matchup_schema(Registry())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(ROOT)))
def test_the_shipped_files_match_the_schema(validator, file):
    validator.validate(yaml.safe_load(file.read_text(encoding="utf-8")))


def test_it_accepts_the_shorthands_that_zoo_does(validator, write):
    assert load_plan(write(LOOSE)).specs
    validator.validate(yaml.safe_load(LOOSE))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x-shared", "shared"),
        ("steps: 5e4", "step: 5e4"),
        ("steps: 5e4", "steps: many"),
        ("steps: 5e4", "steps: 0"),
        ("AUC", "best"),
        ("alpha: 1e-1", "alpha: 2"),
        ("double: no", "duble: no"),
        ("double: no", "double: maybe"),
        ("decay: visits", "decay: slowly"),
        ("per: false", "alpha: 0.1"),
        ("slow: {gamma: 1}", "{slow: , dqn: }"),
    ],
)
def test_it_flags_a_mistake(validator, old, new):
    assert old in LOOSE
    assert not validator.is_valid(yaml.safe_load(LOOSE.replace(old, new)))


def test_it_has_every_key_and_each_parameters_help(validator):
    schema = validator.schema
    assert schema["properties"].keys() == FileConfig.model_fields.keys()
    assert (
        schema["$defs"]["MatchupConfig"]["properties"].keys() == MatchupConfig.model_fields.keys()
    )
    assert "'description': 'Discount.', 'default': 0.99" in str(schema)
