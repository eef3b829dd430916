import pytest

from zoo.report import export
from zoo.report.agent_notes import MAX_NOTES, agent_notes

FULL = "textbook DQN plus double, dueling, per, n_steps=3, layer_norm"


def test_equal_notes_are_merged_and_similar_ones_give_their_difference():
    notes = {"dqn": FULL, "same": FULL, "silent": None, "other": "Uses a model."}
    notes |= {"five": FULL.replace("per, n_steps=3", "n_steps=5"), "per": "textbook DQN plus per"}
    assert agent_notes(notes) == [
        f"dqn and same: {FULL}.",
        "other: Uses a model.",
        "five is like dqn, but adds n_steps=5 and leaves out per and n_steps=3.",
        "per: textbook DQN plus per.",
    ]


def test_a_difference_agrees_with_its_subject_and_names_every_feature():
    base = "DQN plus " + ", ".join("abcdefghij")
    notes = {"x": base, "y": "DQN plus a, b", "z": f"{base}, k", "w": f"{base}, k"}
    notes["v"] = f"{base}, " + ", ".join("123456789")
    assert agent_notes(notes)[1:] == [
        "y: DQN plus a, b.",
        "z and w are like x, but add k.",
        "v is like x, but adds 1, 2, 3, 4, 5, 6, 7, 8 and 9.",
    ]


def test_a_large_grid_does_not_flood_the_board():
    assert len(agent_notes({str(n): f"n is {n}" for n in range(500)})) == MAX_NOTES + 1


@pytest.mark.parametrize("name", ["markdown", "latex", "json", "csv"])
def test_every_format_has_the_note(made, name):
    board = made({"m": {"base": [1, 2], "dqn": [3, 4]}}, {"dqn": {"note": "DQN plus per"}})
    assert "DQN plus per" in getattr(export, f"board_{name}")(board)
    assert "dqn: DQN plus per." in repr(board)
