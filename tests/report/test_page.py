"""The page in headless Chromium. Every test also checks for errors and for network requests."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from zoo.report.page import page as render

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

ODD = '</script><img src=x onerror="alert(1)"> $a|b$'
AGENTS = {
    "base": [9.0, 10.0, 11.0, 10.0],
    "top": [80.0, 81.0, 82.0, -5.0],
    ODD: [20.0, 21.0, 23.0, 21.0],
    "__proto__": [None] * 4,
    "planner": [100.0] * 4,
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, made, tmp_path):
    file, trouble = tmp_path / "leaderboard.html", []
    context = browser.new_context(offline=True)
    context.on("request", lambda it: it.url == file.as_uri() or trouble.append(it.url))
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error))

    def open_page(matchups=None, **options):
        board = made({"m": AGENTS, ODD: AGENTS} if matchups is None else matchups, **options)
        file.write_text(render(board), encoding="utf-8")
        page = context.new_page()
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert trouble == []


def test_columns_sort_by_number_with_mouse_and_keyboard(visit):
    page = visit()
    table = page.locator("#matchup-0 .standings")
    names, worst = table.locator("tbody th"), table.get_by_role("button", name="worst")
    expect(names).to_have_text(["planner", "top", ODD, "base", "__proto__"])
    worst.click()
    expect(names).to_have_text(["planner", ODD, "base", "top", "__proto__"])
    page.keyboard.press("Enter")
    expect(names).to_have_text(["top", "base", ODD, "planner", "__proto__"])
    expect(table.locator("[aria-sort=ascending]")).to_have_text("worst")


def test_toggles_change_the_charts(visit):
    section = visit(gauge=ODD).locator("#matchup-0")
    curves = section.get_by_role("img", name="Learning curves")
    expect(curves.locator(".band")).to_have_count(3)
    section.locator(".legend").get_by_role("button", name="top").press("Space")
    expect(curves.locator(".series")).to_have_count(2)
    expect(section.locator(".maps figure")).to_have_count(3)  # with the planner's
    section.get_by_label("bands").uncheck()
    expect(curves.locator(".band")).to_have_count(0)
    for axis in ("episodes", "seconds"):
        section.get_by_label("axis").select_option(axis)
        expect(curves).to_contain_text(axis)
    section.get_by_label("quantity").select_option(label=ODD)
    expect(curves).to_contain_text("0.4")  # between the gauge's two values
    expect(curves).not_to_contain_text("optimum")


def test_maps_show_each_likely_move_of_the_chosen_seed(visit):
    section = visit().locator("#matchup-0")
    figure = section.locator(".maps figure").nth(1)
    expect(figure.locator(".arrow")).to_have_count(3)  # fifty-fifty in one cell, sure in the other
    section.get_by_label("seed", exact=True).select_option("worst")
    expect(figure.locator("figcaption")).to_contain_text("−5 · seed 3")


def test_runs_unfold_with_parameters_versions_and_failures(visit):
    section = visit().locator("#matchup-0")
    section.get_by_text("Parameters, versions and runs").click()
    odd, failed = (section.locator("details.runs").nth(i) for i in (2, 3))
    for each in (odd, failed):
        each.locator("summary").click()
    expect(odd.locator("dd")).to_have_text([ODD, "2"])
    expect(odd.locator("tbody td:first-of-type")).to_have_text(["20", "21", "23", "21"])
    expect(failed).to_contain_text("Failed on seed 0, 1, 2, 3: boom")


def test_it_fits_a_phone_and_follows_the_theme(visit):
    page = visit()
    page.set_viewport_size({"width": 340, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 340")
    paper = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light
    page.get_by_role("button", name="Light").click()
    assert page.evaluate(paper) == light


def test_far_sections_are_drawn_once_they_are_reached(visit):
    page = visit({f"m{i}": AGENTS for i in range(12)})
    expect(page.locator("#matchup-11 .chart")).to_have_count(0)
    page.get_by_role("link", name="m11").click()
    expect(page.locator("#matchup-11 .chart")).to_have_count(2)


@pytest.mark.parametrize(
    "scores",
    [[None], [0.0], [1e308, -1e308], [5e-324, 0.0], [1e15, 1e15 + 1], [1.0, ...], [0.5] * 60],
)
def test_odd_scores_are_drawn_without_an_error(visit, scores):
    page = visit(dict.fromkeys("mn", {"a": scores, "b": scores}))  # noqa: RUF024
    expect(page.locator(".matchup .chart")).to_have_count(4)


def test_a_board_without_runs_says_so(visit):
    expect(visit({}).locator("main")).to_contain_text("No run has finished yet")
