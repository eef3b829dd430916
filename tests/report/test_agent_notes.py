import pytest

from zoo.report import export
from zoo.report.agent_notes import MOST_NOTES, agent_notes

FULL = "textbook DQN plus double, dueling, per, n_steps=3, layer_norm"


def test_alike_rows_share_a_note_and_near_ones_give_their_difference():
    notes = {"dqn": FULL, "same": FULL, "silent": None, "other": "Uses a model."}
    notes |= {"five": FULL.replace("per, n_steps=3", "n_steps=5"), "per": "textbook DQN plus per"}
    assert agent_notes(notes) == [
        f"dqn and same: {FULL}.",
        "other: Uses a model.",
        "five: as dqn, without per, n_steps=3 and with n_steps=5.",
        "per: textbook DQN plus per.",
    ]


def test_a_large_grid_does_not_flood_the_board():
    assert len(agent_notes({str(n): f"n is {n}" for n in range(500)})) == MOST_NOTES + 1


@pytest.mark.parametrize("name", ["markdown", "latex", "json", "csv"])
def test_every_format_has_the_note(made, name):
    board = made({"m": {"base": [1, 2], "dqn": [3, 4]}}, {"dqn": {"note": "DQN plus per"}})
    assert "DQN plus per" in getattr(export, f"board_{name}")(board)
    assert "dqn: DQN plus per." in repr(board)
