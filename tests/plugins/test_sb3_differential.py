"""Plain SB3 and zoo, with the same settings and seeds, learn the same weights."""

from benchmarks.sb3_differential import CASES, largest_difference, train_in_zoo


def test_zoo_learns_the_weights_that_plain_sb3_does(tmp_path):
    """zoo also scores along the way, and its weights come back through the store."""
    results = train_in_zoo({name: case.matchup() for name, case in CASES.items()}, tmp_path)
    differences = {}
    for name, case in CASES.items():
        policy = results.policy(name, "it")
        differences[name] = largest_difference(policy.agent.model, case.train_alone())
        for env, action, _ in list(policy.episode())[1:]:
            assert action in env.action_space
    assert differences == dict.fromkeys(CASES, 0)
