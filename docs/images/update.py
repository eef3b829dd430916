"""Makes the README's pictures from a results folder. It needs `chromium` on PATH.

python docs/images/update.py results/zoo [MATCHUP]
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from zoo.report.board import board, open_results
from zoo.report.page import page

HERE = Path(__file__).parent


def main(folder, matchup="corridor"):
    with open_results([Path(folder)]) as source:
        found = board(source)
    position = [table.matchup.name for table in found].index(matchup)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for theme in ("light", "dark"):
            tab = browser.new_page(viewport={"width": 1200, "height": 900}, color_scheme=theme)
            tab.set_content(page(found))
            tab.locator(f"#matchup-{position}").screenshot(path=HERE / f"page-{theme}.png")
            print(HERE / f"page-{theme}.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
