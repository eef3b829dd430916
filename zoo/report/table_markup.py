"""Renders table layouts as Markdown, LaTeX and plain HTML, with the user's text escaped."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from zoo.report.table_layout import TEXT_COLUMNS, Layout

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*-`',"},  # braces keep them literal
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "±": r"$\pm$",
    "−": "$-$",
}
GREEK = "αβγδεζηθικμνξπρστυφχψω"
LATEX |= {each: f"$\\{unicodedata.name(each).split()[-1].lower()}$" for each in GREEK}
LATEX |= {"λ": r"$\lambda$"}  # Unicode spells it "lamda"
TOO_WIDE_FOR_PAPER = ("time", "median")


def lines_of(layout: Layout, columns: Iterable[str]) -> Iterator[list[tuple[str, str]]]:
    """The headings and then each row, as pairs of column and text."""
    yield [(column, layout.headings[column]) for column in columns]
    for row in layout.rows:
        yield [(column, row[column].text) for column in columns]


def escape_markdown(text: str) -> str:
    text = re.sub(r"([\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text.strip())
    # A leading "-", "+" or "1." would start a list.
    return re.sub(r"^(\d*)((?<!\d)[-+]|(?<=\d)[.)])(?= )", r"\1\\\2", text)


def markdown(layouts: Sequence[Layout], notes: Sequence[str]) -> str:
    blocks = ["# Leaderboard", *map(escape_markdown, notes)]
    for layout in layouts:
        head, *rows = (
            [
                escape_markdown(text) if column in TEXT_COLUMNS or not i else text
                for column, text in line
            ]
            for i, line in enumerate(lines_of(layout, layout.headings))
        )
        rules = [":--" if column in TEXT_COLUMNS else "--:" for column in layout.headings]
        blocks += [f"## {escape_markdown(layout.title)}", escape_markdown(layout.subtitle)]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rules, *rows)))
        blocks += map(escape_markdown, layout.notes)
    return "\n\n".join(blocks) + "\n"


def escape_latex(text: str) -> str:
    risky = r"[^\w\s\-`',]|[^\x00-\x7f]|_|([-`',])(?=\1)|`"
    return re.sub(risky, lambda found: LATEX.get(found[0], found[0]), text).replace("$$", "${}$")


def latex(layouts: Sequence[Layout], notes: Sequence[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {note}" for note in notes)]
    for layout in layouts:
        columns = [column for column in layout.headings if column not in TOO_WIDE_FOR_PAPER]
        head, *rows = (
            " & ".join(
                escape_latex(text if column in TEXT_COLUMNS or not i else text.replace("-", "−"))
                for column, text in line
            )
            + r" \\"
            for i, line in enumerate(lines_of(layout, columns))
        )
        caption = escape_latex(" ".join([f"{layout.title}: {layout.subtitle}.", *layout.notes]))
        aligned = "".join("l" if column in TEXT_COLUMNS else "r" for column in columns)
        lines += ["", r"\begin{table*}", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{aligned}}}"]
        lines += [r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table*}"]
    return "\n".join(lines) + "\n"


def escape_html(text: str) -> str:
    """Escape text. Dollars and backslashes get their own spans, so no notebook typesets them."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(text))


def plain_html(layouts: Sequence[Layout], notes: Sequence[str]) -> str:
    """Render the tables without scripts or style sheets, for a notebook."""
    parts = [f"<p>{escape_html(note)}</p>" for note in notes]
    for layout in layouts:
        parts.append(f"<h4>{escape_html(layout.title)}</h4><p>{escape_html(layout.subtitle)}</p>")
        parts.append("<table>")
        for i, line in enumerate(lines_of(layout, layout.headings)):
            tag = "td" if i else "th"
            cells = (
                f'<{tag} style="text-align: {"left" if column in TEXT_COLUMNS else "right"}">'
                f"{escape_html(text)}</{tag}>"
                for column, text in line
            )
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts += ["</table>", *(f"<p>{escape_html(note)}</p>" for note in layout.notes)]
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"
