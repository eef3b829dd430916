from zoo.conformance import assert_conforms


def test_it_conforms():
    assert_conforms("RiverSwim-v0")


def test_a_longer_river_conforms():
    assert_conforms("RiverSwim-v0", params={"length": 12, "setback": 0.2})
