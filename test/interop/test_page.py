"""The HTML reports in Chromium, and the Markdown in a CommonMark parser. Screenshots are left in pytest's folder."""

import os
import shutil

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

from harness import laketune

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;|*a*`b`[c](d)"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def write(table, appends, rows, column="day"):
    for _ in range(appends):
        days = [HOSTILE if row == 0 else f"2026-01-0{1 + (row % 4 > 0)}" for row in range(rows)]
        write_deltalake(table, pa.table({"id": range(rows), column: days}), mode="append", partition_by=[column])


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    write(folder / "events", appends=12, rows=900)
    write(folder / "hostile", appends=6, rows=30, column="<i>day")
    (folder / "hostile").rename(folder / HOSTILE)
    write(folder / "small", appends=1, rows=9)
    (folder / "broken" / "_delta_log").mkdir(parents=True)
    (folder / "broken" / "_delta_log" / f"{0:020}.json").write_text("</script>")
    return folder


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("LAKETUNE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH, or in LAKETUNE_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser, lake, tmp_path):
    """Opens a command's page from a file, offline. It must load nothing else, raise no dialog and log no error."""
    surprises = []

    def open_page(command, **context):
        file = tmp_path / f"{command}.html"
        file.write_text(laketune.run(command, lake, "--format", "html").stdout)
        page = browser.new_page(offline=True, **context)
        page.on("request", lambda request: request.url == file.as_uri() or surprises.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: surprises.append(happening))
        page.goto(file.as_uri())
        page.screenshot(path=file.with_suffix(".png"), full_page=True)
        return page

    yield open_page
    assert surprises == []


def column(table, index):
    return table.locator(f"tbody td:nth-child({index})").all_inner_texts()


def test_tables_start_worst_first_and_sort_by_value(report):
    table = report("check").locator("#tables")
    assert column(table, 1) == ["broken", "events", HOSTILE, "small"]
    table.get_by_role("button", name="Rows", exact=True).click()
    assert column(table, 5)[:3] == ["10,800", "180", "9"]
    table.get_by_role("button", name="Rows").first.press("Enter")
    assert column(table, 5)[1:] == ["9", "180", "10,800"]
    expect(table.locator("th[aria-sort=ascending]")).to_have_text("Rows")
    table.get_by_role("button", name="Table").click()
    assert column(table, 1) == [HOSTILE, "broken", "events", "small"]


def test_a_table_has_its_charts(report):
    page = report("check")
    events = page.locator("#table-1")
    bars = events.locator(".histogram rect title").all_text_contents()
    assert sum(int(bar.split(": ")[1].split()[0]) for bar in bars) == 36
    points = events.locator(".history circle title").all_text_contents()
    assert [point.split(": ")[1] for point in points] == [f"{3 * commits} files" for commits in range(1, 13)]
    assert column(events.locator(".partitions"), 1) == ["day=2026-01-02", "day=2026-01-01", f"day={HOSTILE}"]

    expect(page.locator("#table-3 .histogram")).to_be_hidden()
    page.get_by_role("link", name="small").click()
    expect(page.locator("#table-3 .histogram")).to_be_in_viewport()


@pytest.mark.parametrize("command", ["check", "plan"])
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_names_stay_text_and_the_page_fits(report, command, width, scheme):
    page = report(command, viewport={"width": width, "height": 800}, color_scheme=scheme)
    expect(page.get_by_role("cell", name=HOSTILE, exact=True).first).to_be_visible()
    assert page.locator("img, i").count() == 0
    assert page.locator("html").evaluate("root => root.scrollWidth") <= width


@pytest.mark.parametrize("command", ["check", "plan"])
def test_names_stay_text_in_markdown(lake, command):
    tokens = MarkdownIt("commonmark").enable("table").parse(laketune.run(command, lake, "--format", "markdown").stdout)
    spans = [span for token in tokens for span in token.children or []]
    assert HOSTILE in [span.content for span in spans]
    assert {span.type for span in spans} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert "html_block" not in {token.type for token in tokens}
