import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from zoo.config.document import Document
from zoo.config.size_limits import MAX_BYTES
from zoo.interface.errors import BadInput
from zoo.planning.plan import load_plan

CLEAN = """\
seeds: 3
matchups:
  lake:
    env: FrozenLake-v1
    steps: 50000
    env_kwargs: {is_slippery: false}
    agents:
      - q-learning: {alpha: 0.001, gamma: 1.0}
"""


@pytest.fixture
def read(write):
    def read_text(content):
        document = Document(write(content), lambda place: False)
        document.check()
        return document.data

    return read_text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        "---\n" + CLEAN + "...\n",
        *(CLEAN.replace("50000", n) for n in ("5e4", "50_000", "5.0E+4", "050000", '"50000"')),
        CLEAN.replace("0.001", "1e-3").replace("1.0", "1"),
        *(CLEAN.replace("false", word) for word in ("no", "False", "OFF")),
        CLEAN.replace("q-learning", "Q-Learning").replace("FrozenLake", "frozenlake"),
        CLEAN.replace("seeds: 3", "seeds: [0, 1, 2]"),
        "x-a: &a {alpha: 0.9, gamma: 1}\n" + CLEAN.replace("gamma: 1.0", "<<: *a"),
    ],
)
def test_other_encodings_and_spellings_give_the_same_plan(write, content):
    assert load_plan(write(content)).matchups == load_plan(write(CLEAN)).matchups


@pytest.mark.parametrize("name", ["no", "2024", "1e3", "010", "2024-01-01"])
def test_a_label_is_text_whatever_it_looks_like(write, name):
    content = f"""
        baseline: {name}
        agents:
          {name}: {{use: random}}
        matchups:
          {name}: {{env: FrozenLake-v1, steps: 1, agents: [{name}]}}
    """
    (matchup,) = load_plan(write(content)).matchups
    assert (matchup.name, matchup.baseline, matchup.entries[0].label) == (name, name, name)


def test_the_first_merged_mapping_wins_and_own_keys_win_over_all(read):
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}"
    assert read(text)["c"] == yaml.safe_load(text)["c"] == {"x": 1, "y": 3, "z": 2}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
STAIRS = "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(60))
MERGES = "a0: &a0 {}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(40)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", ":3: 'a' is given twice, first on line 1"),
        ("a:\n\tb: 1", ":2: YAML does not allow a tab"),
        ("a: {lr:0.1}", "write 'lr: 0.1'"),
        ("a: {alpha: 0,5}", "'0,5' has a comma"),
        ("a: [1, 2\nb: 3", ":2: not valid YAML"),
        ("a: *nowhere", "undefined alias"),
        ("a: !!python/object/apply:os.getcwd []", "is not supported"),
        ("a: &a [*a]", "contains itself"),
        ("a: &a {<<: *a}", "contains itself"),
        ("a: {<<: 3}", "merges a mapping"),
        ("{[1]: 2}", "plain name"),
        ("a: é".encode("latin-1"), "UTF-8"),
        pytest.param("[" * 5000, "nested more than", id="deep"),
        pytest.param("a: " + "[" * 51 + "]" * 51, "nested more than", id="just too deep"),
        pytest.param(STAIRS, "nested more than", id="deep by aliases"),
        pytest.param("a: [" + "0," * 900_000 + "]", "200,000 values", id="long"),
        pytest.param(f"a: &a {'x' * 10**6}\nb: [{'*a,' * 30}]", "characters", id="long text"),
        pytest.param(BOMB, "aliases expanded", id="aliases"),
        pytest.param(MERGES, "aliases expanded", id="merges"),
        pytest.param("#" * (MAX_BYTES + 1), "at most", id="large"),
    ],
)
def test_an_unreadable_file_is_reported_with_the_cause(read, content, message):
    with pytest.raises(BadInput) as refusal:
        read(content)
    assert message in str(refusal.value)


words = st.text("abc xyz-é", min_size=1)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e15, 1e15) | words


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(words, inner)))
def test_what_pyyaml_writes_reads_back(read, data):
    assert read(yaml.safe_dump(data).encode()) == data


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.text("{}[]:,-&*!|>#'\"\n\t 0e.%?x", max_size=4),
)
def test_a_damaged_file_is_planned_or_refused_with_a_line(write, start, length, noise):
    path = write((CLEAN[:start] + noise + CLEAN[start + length :]).encode())
    try:
        outcome = [matchup.entries for matchup in load_plan(path).matchups]
    except BadInput as error:
        outcome = [line.split(":")[1].isdigit() for line in str(error).splitlines()]
    assert outcome
    assert all(outcome)
