"""Writes agents.md from the built-in agents' declarations. A test checks that it is up to date.

python docs/update_agents.py
"""

import inspect
from pathlib import Path

from zoo.registry.plugins import Registry
from zoo.report.agent_reference import HEADINGS, accepted_spaces, parameter_rows

PAGE = Path(__file__).with_name("agents.md")
INTRODUCTION = """\
# Agents and their parameters

<!-- docs/update_agents.py writes this page from the agents' declarations. -->

`zoo describe NAME` prints the same tables. A *fitted* default depends on the environment or the
budget. A default can also depend on another parameter, such as `preset`. To see the values that a
run would get:

```sh
zoo describe dqn --env CartPole-v1 --steps 50000 --set preset=textbook
```
"""


def table_row(cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def section(agent):
    summary = inspect.cleandoc(agent.cls.__doc__).partition("\n")[0]
    lines = [f"## {agent.name}", "", f"{summary} ({accepted_spaces(agent.cls).capitalize()}.)"]
    if rows := parameter_rows(agent.cls):
        lines += ["", table_row(HEADINGS), table_row([":--"] * len(HEADINGS))]
        lines += [table_row([f"`{name}`", *others]) for name, *others in rows]
    return "\n".join(lines) + "\n"


def page():
    agents = (each for each in Registry().all_agents() if each.plugin.is_built_in)
    return "\n".join([INTRODUCTION, *map(section, agents)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
