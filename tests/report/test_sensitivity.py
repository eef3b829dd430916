import numpy as np

from zoo.report.board import board, open_results
from zoo.report.figures import write_figures
from zoo.report.sensitivity import sensitivities


def test_a_grid_gives_a_line_for_each_of_its_other_values(folder, tmp_path):
    points = {f"{a} {on}": {"alpha": a, "per": on} for a in (1, 0.01, 0.1) for on in (True, False)}
    traits = {label: {"family": "dqn", "varied": values} for label, values in points.items()}
    scores = {
        label: [p["alpha"] + p["per"], p["alpha"] + p["per"] + 2] for label, p in points.items()
    }
    path = folder({"m": {**scores, "1 False": [0, None], "base": [0, 0]}}, traits)
    with open_results([path]) as source:
        found = board(source)
    (grid,) = sensitivities(found[0])
    assert (grid.parameter, grid.log, list(grid.lines)) == (
        "alpha",
        True,
        ["dqn per=true", "dqn per=false"],
    )
    _, values, band = grid.lines["dqn per=true"]
    assert np.allclose([values, band.mean], [[0.01, 0.1, 1], [2.01, 2.1, 3]])
    assert list(grid.lines["dqn per=false"][1]) == [0.01, 0.1]  # a failed row is left out
    assert "m.by.alpha.svg" in [each.name for each in write_figures(found, tmp_path, "svg", None)]
