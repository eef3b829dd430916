from zoo.conformance import assert_conforms


def test_it_conforms():
    assert_conforms("ucb-q")
