"""Users' text stays text."""

import csv
import io
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from zoo.report import export
from zoo.report.table_markup import escape_latex
from zoo.report.writing_files import file_names

LABELS = [
    *("[bold]x[/bold]", "a|b", "<b>x</b>", "*x* _y_ `z`", "=1+1", "a\\", ":smile: &amp;", "- x"),
    *("1. x", "</script><!--", "$x^2$ & 5% #1 {~}", r"\input{x}", "{{ 7*7 }}", "ε=0.1 --- ``a''"),
]


class Reader(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.text += text


@pytest.fixture
def named(made):
    def make(label):
        agents = {label: [1.0, 2.0], "other": [2.0, None]}
        traits = {label: {"stale": label}}
        return made({label: agents}, traits=traits, baseline=label, gauge=label)

    return make


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_text_in_every_format(named, label):
    found, plain = named(label), named("plain")
    assert repr(found).count(label) == repr(plain).count("plain")

    markdown = MarkdownIt("js-default", {"html": True}).render
    for render in (
        lambda board: markdown(export.board_markdown(board)),
        lambda board: board._repr_html_().replace("<span>", "").replace("</span>", ""),
        export.BOARD_FORMATS["html"],
    ):
        odd, usual = Reader(render(found)), Reader(render(plain))
        assert odd.tags == usual.tags
        assert f"vs {label}" in odd.text
    assert "script" not in Reader(found._repr_html_()).tags

    assert json.loads(export.board_json(found))["matchups"][label]["rows"][0]["agent"] == label
    row = next(csv.DictReader(io.StringIO(export.board_csv(found))))
    assert row["agent"] == (f"'{label}" if label[0] in "=-" else label)


def test_control_characters_reach_no_terminal(named):
    found = named("a\x1b]0;title\x07\r\nb\u202e")
    for text in (repr(found), *(write(found) for write in export.BOARD_FORMATS.values())):
        assert not re.search("[\x1b\x07\r\u202e]", text)


def test_latex_specials_are_escaped():
    assert escape_latex(r"\a{b}_50% & #1") == r"\textbackslash{}a\{b\}\_50\% \& \#1"
    assert escape_latex("$^~|--") == r"\$\textasciicircum{}\textasciitilde{}\textbar{}{-}-"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_typesets_any_label(made, tmp_path):
    agents = {label: [-1.0, float(i)] for i, label in enumerate(LABELS)}
    tables = export.board_latex(made(dict.fromkeys(LABELS[-4:], agents), baseline=LABELS[-4]))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_file_names_stay_in_their_folder_and_apart():
    labels = ["../a", "a", "A", "/", "..", "-rf", "x" * 999, "overall"]
    names = file_names(labels, reserved=["overall"]).values()
    assert len({name.casefold() for name in names} - {"overall"}) == len(labels)
    assert all(re.fullmatch(r"\w[\w-]{0,70}", name) for name in names)
