"""Reads a YAML file, and records the line of every key and list item.

PyYAML only parses here, and this module builds the values. PyYAML's own values follow YAML 1.1, in
which `1e-3` is text, `010` is 8 and `2024-01-01` is a date, and it silently lets a repeated key
replace the first.
"""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from zoo.config.size_limits import MAX_BYTES, TOO_DEEP, first_excess
from zoo.interface.errors import BadInput

KeyPath = tuple[str | int, ...]  # keys and list positions, from the top of the file

WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null"), None),
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **{".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan},
}
DIGITS = r"[0-9]+(?:_[0-9]+)*"
INTEGER = re.compile(rf"[-+]?{DIGITS}")
NUMBER = re.compile(rf"[-+]?(?:{DIGITS}(?:\.(?:{DIGITS})?)?|\.{DIGITS})(?P<e>[eE][-+]?[0-9]+)?")
UNTAGGED, TEXT = "?", "tag:yaml.org,2002:str"
TAGS = {UNTAGGED, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq"))}


class Parser(yaml.CBaseLoader):
    """A loader that does not guess types, so that `scalar` can decide them."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return UNTAGGED


class YamlReader:
    """Reads one file. It collects minor problems, and raises BadInput if it cannot go on."""

    def __init__(self, path: Path, is_name: Callable[[KeyPath], bool]) -> None:
        self.path, self.is_name = path, is_name
        self.lines: dict[KeyPath, int] = {(): 1}
        self.problems: dict[str, int] = {}  # the line of each message

    def read(self) -> Any:
        root = self.parse()
        return None if root is None else self.convert(root, ())

    def report(self, node: yaml.Node, message: str) -> None:
        self.problems[f"{self.path}:{line_of(node)}: {message}"] = line_of(node)

    def fatal_error(self, line: int, message: str) -> BadInput:
        return BadInput("\n".join([*self.problems, f"{self.path}:{line}: {message}"]))

    def parse(self) -> yaml.Node | None:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            raise BadInput(f"{self.path}: no such file. `zoo init` writes a starter.") from None
        except OSError as error:
            raise BadInput(f"{self.path}: {error.strerror}") from None
        if len(content) > MAX_BYTES:
            raise BadInput(f"{self.path}: a matchup file can have at most {MAX_BYTES:,} bytes")
        try:
            if excess := first_excess(yaml.parse(content, Parser)):
                raise self.fatal_error(*excess)
            root: yaml.Node | None = yaml.compose(content, Parser)
        except yaml.MarkedYAMLError as error:
            line, problem = paste_problem(content) or syntax_problem(error, content)
            raise self.fatal_error(line, problem) from None
        except yaml.reader.ReaderError as error:
            line = content[: error.position].count(b"\n") + 1
            raise self.fatal_error(line, f"{error.reason}. Save the file as UTF-8 text.") from None
        return root

    def check_tag(self, node: yaml.Node) -> None:
        if node.tag not in TAGS:
            problem = f"the tag '{node.tag}' is not supported. Remove it, or quote the text."
            raise self.fatal_error(line_of(node), problem)

    def convert(self, node: yaml.Node, place: KeyPath) -> Any:
        self.check_tag(node)
        if isinstance(node, yaml.ScalarNode):
            value = scalar(node)
            return node.value if value is not None and self.is_name(place) else value
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*place, i): line_of(item) for i, item in enumerate(node.value)})
            return [self.convert(item, (*place, i)) for i, item in enumerate(node.value)]
        mapping = {}
        for key_node, value_node in dict(self.mapping_items(node)).values():
            key = key_node.value
            if type(scalar(key_node)) is int and not self.is_name(place):
                key = scalar(key_node)
            self.lines[*place, key] = line_of(key_node)
            mapping[key] = self.convert(value_node, (*place, key))
        return mapping

    def mapping_items(self, node: yaml.Node) -> Iterator[tuple[str, tuple[Any, yaml.Node]]]:
        """Yield a mapping's items: first those merged by `<<`, so that its own replace them."""
        own: dict[str, tuple[Any, yaml.Node]] = {}
        for i, (key, value) in enumerate(node.value):
            self.check_tag(key)
            if not isinstance(key, yaml.ScalarNode):
                self.report(key, "a key must be a plain name")
            elif key.value == "<<" and not key.style:
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in reversed(sources):
                    self.check_tag(source)
                    if isinstance(source, yaml.MappingNode):
                        yield from self.mapping_items(source)
                    else:
                        self.report(key, "'<<' merges a mapping, as in '<<: *name'")
            elif key.value in own:
                first = line_of(own[key.value][0])
                self.report(
                    key, f"'{key.value}' is given twice, first on line {first}. Remove one."
                )
            elif ":" in key.value and not key.style and value.value == "":
                self.report(
                    key, f"a colon needs a space: write '{key.value.replace(':', ': ', 1)}'"
                )
            elif not (i and self.is_split_number(node.value[i - 1][1], key, value)):
                own[key.value] = key, value
        yield from own.items()

    def is_split_number(self, before: yaml.Node, key: yaml.Node, value: yaml.Node) -> bool:
        """Detect and report a number with a comma, such as `0,5` or `10,000`.

        Inside braces, YAML reads that as a value followed by a key that has no value.
        """
        if not (isinstance(before, yaml.ScalarNode) and value.value == ""):
            return False
        touching = before.end_mark.index + 1 == key.start_mark.index
        if touching and INTEGER.fullmatch(before.value) and NUMBER.fullmatch(key.value):
            self.report(key, comma_problem(f"{before.value},{key.value}"))
            return True
        return False


def comma_problem(number: str) -> str:
    return f"'{number}' has a comma. Write decimals as 0.5, and thousands as 10_000 or 1e4."


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def scalar(node: yaml.ScalarNode) -> Any:
    text = node.value
    if node.style or node.tag == TEXT:
        return text
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    if len(text) > 100 or not (number := NUMBER.fullmatch(text)):
        return text
    if INTEGER.fullmatch(text):
        return int(text)
    value = float(text)  # 5e4 is how people write a count
    return int(value) if number["e"] and value.is_integer() and abs(value) < 2**53 else value


def paste_problem(content: bytes) -> tuple[int, str] | None:
    """Find a Markdown fence or a no-break space, as left by copying YAML from a web page."""
    for number, line in enumerate(content.splitlines(), 1):
        if line.startswith(b"```"):
            return number, "this is a Markdown fence, not YAML. Remove it and its partner."
        if "\N{NO-BREAK SPACE}".encode() in line.partition(b"#")[0]:
            return number, "this line has a no-break space. Type an ordinary one."
    return None


def syntax_problem(error: yaml.MarkedYAMLError, content: bytes) -> tuple[int, str]:
    """The line of a syntax error, and a message with the likely fix."""
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    text = b"".join(content.splitlines()[line - 1 : line]).replace(b"\0", b"")
    if "nesting depth" in (error.problem or ""):  # the parser looks ahead, and has its own limit
        return line, TOO_DEEP
    if re.match(rb"[ -]*\t", text):
        return line, "YAML does not allow a tab here. Use spaces."
    if re.search(rb"[-:,\[] *\*(?![\w-]+ *([,\]}#]|$))", text):
        return line, "'*' starts an alias. Put a pattern in quotes, as in '*/agent.py'."
    context = (
        f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
    )
    return line, f"not valid YAML: {error.problem}{context}. Check indents, colons and brackets."
