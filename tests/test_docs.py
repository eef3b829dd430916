"""The manual's examples work, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from zoo.config.plan import load_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def first_block(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_guides_agent_learns(train):
    plugin = first_block("docs/plugins.md", "python")
    matchup = {"steps": 3000, "max_episode_steps": 50}
    (result,) = train("optimist", "zoo/GridWorld-v0", plugin=plugin, **matchup)
    assert result.final == result.optimum


@pytest.mark.parametrize("page", ["README.md", "docs/matchups.md", "docs/prediction.md"])
def test_a_pages_matchup_file_is_valid(write, page):
    write(first_block("docs/plugins.md", "python"), "my_agent.py")
    assert load_plan(write(first_block(page, "yaml"))).specs


@pytest.mark.parametrize("file", ["examples/control.yaml", "benchmarks/parity.yaml"])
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
