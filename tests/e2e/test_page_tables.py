"""The page's findings, flame graph, source and tables. All traces are recorded."""
import re
import shutil

import pytest
from selenium.webdriver.common.keys import Keys

from browsers import PHONE
from cpus import PINNED
from harness import PROGRAMS
from reports import analysis

UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "B": 1, "KiB": 2 ** 10, "MiB": 2 ** 20,
         "k": 1e3, "M": 1e6, "%": 1, "": 1}


def build(box, name, *flags):
    """From a copy of the source that the page may read."""
    for file in f"{name}.c", "work.h", "advice.h":
        shutil.copy(PROGRAMS / file, box.folder)
    assert box.run("gcc", "-O2", "-g", "-pthread", f"{name}.c", "-o", name, *flags).status == 0
    return box.folder / name


@pytest.fixture
def thirty(page, launch):
    """Thirty parallel regions."""
    launch(build(page.box, "small_imbalances", "-fopenmp"), env=PINNED)
    return page


@pytest.fixture
def deep(page, launch):
    launch(page.box.compile("short_regions"), 2000)
    return page.open()


def is_in_view(page, element, box=None):
    own = page.rectangle(element)
    top, bottom = page.rectangle("nav")["bottom"], page.run("return innerHeight")
    if box:
        top, bottom = max(top, page.rectangle(box)["top"]), page.rectangle(box)["bottom"]
    return top - 1 <= own["top"] and own["bottom"] <= bottom + 1 and own["width"] >= 2


def test_every_line_has_a_link_and_its_time(thirty):
    thirty.open().find("#table-regions > button").click()
    assert len(thirty.all("#table-regions a")) == 30
    assert [name for name in thirty.texts("span.source-name")
            if name.startswith(("small_imbalances.c:", "work.h:"))] == []
    cells = thirty.texts("#table-regions tbody tr:last-child td")
    thirty.find("#table-regions tbody tr:last-child a").send_keys(Keys.ENTER)
    assert is_in_view(thirty, "tr:target")
    assert thirty.texts("tr:target .line") == [cells[1].split(":")[1]]
    notes = thirty.texts("tr:target .notes div")
    assert f"region {cells[3]}" in notes and any(note.startswith("in all ") for note in notes)


def test_several_findings(page, launch):
    script = "./advice_system sleeping before; ./advice_system formatted_io before"
    build(page.box, "advice_system")
    launch("sh", "-c", script)
    findings = [each for each in analysis(page.box)["findings"] if each["line"]]
    assert {"sleeping", "formatted_io"} <= {each["kind"] for each in findings}
    page.open()
    assert page.rectangle("#table-wall-clock")["top"] < page.rectangle("#timeline")["top"]
    links = page.all("#finding-list a")
    assert len(links) == len(findings)
    for link, finding in zip(links, findings):
        link.send_keys(Keys.ENTER)
        assert page.texts("tr:target .line") == [str(finding["line"])]
        assert page.texts("tr:target .notes div")[0].startswith(finding["title"])


def value_of(text):
    number = re.fullmatch(r"([-+]?[\d.,]+) ?(\S*)", text)
    return float(number[1].replace(",", "")) * UNITS[number[2]]


def sorted_column(page, table):
    """The texts of the column that says it is sorted, and whether they should fall."""
    [heading] = page.all(f"#{table} th[aria-sort]")
    texts = page.texts(f"#{table} td:nth-child({heading.get_property('cellIndex') + 1})")
    return [text for text in texts if text], heading.get_attribute("aria-sort") == "descending"


def test_tables_are_in_the_order_of_what_they_show(page, launch):
    program = build(page.box, "small_imbalances", "-fopenmp")
    launch(program, 10, options={"output-trace": "even"})
    launch(program, env={"OMP_WAIT_POLICY": "active"})
    page.open("--baseline=even")
    tables = [card.get_attribute("id") for card in page.all(".figures")]
    assert len(tables) > 10
    for table in tables:
        texts, falls = sorted_column(page, table)
        values = list(map(value_of, texts))
        assert values == sorted(values, reverse=falls), table
    page.find("#table-functions th:nth-child(2) button").send_keys(Keys.ENTER)
    names, falls = sorted_column(page, "table-functions")
    places = [(name[0], int(name.split(":")[1]) if name.startswith("small") else 0)
              for name in names]
    assert not falls and places == sorted(places) and len(set(places)) > 2

    link = page.find("#facts a")
    assert re.fullmatch(r"[\d.]+×", link.text)
    link.send_keys(Keys.ENTER)
    assert page.texts(".figures:target h3") == ["Regions against the baseline"]


def test_headings_stay_and_show_fewer_keeps_the_place(thirty):
    thirty.open()
    button = thirty.find("#table-functions > button")
    button.send_keys(Keys.ENTER)
    thirty.run("arguments[0].scrollIntoView()", thirty.find("#table-functions tr:nth-child(20)"))
    assert is_in_view(thirty, "#table-functions th")
    assert not is_in_view(thirty, "#table-functions tbody tr")
    place = thirty.bring_into_view("#table-functions > button")["top"]
    assert button.text == "Show fewer"
    button.click()
    assert thirty.rectangle(button)["top"] == pytest.approx(place, abs=2)
    assert len(thirty.all("#table-functions tbody tr")) == 12


def test_files_count_all_calls(page, launch):
    launch("sh", "-c", "echo 1 >file; mv file other; cat other")
    page.open()
    column = page.texts("#table-files th").index("Calls")
    shown = {cells[0]: cells[column] for cells in page.run("""return [...document.querySelectorAll(
        '#table-files tbody tr')].map((row) => [...row.cells].map((cell) => cell.textContent))""")}
    calls = {row["path"]: row["reads"] + row["writes"] + row["metadata_calls"]
             for row in analysis(page.box)["files"]}
    assert len(shown) > 2 and all(int(text) == calls[path] for path, text in shown.items())


def test_each_figure_explains_itself(thirty):
    thirty.open()
    titles, meanings = thirty.texts("header dt"), thirty.texts("header .meaning")
    assert len(titles) == len(meanings) and all(meanings)
    assert dict(zip(titles, meanings))["Serialization efficiency"] == "100% if no code is serial"
    assert "Load balance: 100% if" in thirty.texts("#table-regions .help")[0]


def test_figures_stay_on_the_screen_of_a_phone(thirty):
    thirty.open(width=PHONE)
    assert thirty.run("return document.documentElement.scrollWidth") <= PHONE
    edges = thirty.run("""return [...document.querySelectorAll('.figures td, .figures th, dd')].map(
        (cell) => cell.getBoundingClientRect().right)""")
    assert len(edges) > 300 and max(edges) <= PHONE


def frame(page, name):
    return page.find(f".frame[aria-label^='{name},']")


def zoomed_to(page):
    return page.texts(".frame:not(.above)")[0]


def test_escape_goes_back_one_level_from_anywhere(deep):
    for name in "main", "steady":
        frame(deep, name).send_keys(Keys.ENTER)
    assert zoomed_to(deep) == "steady"
    deep.find("#zoom-in").send_keys(Keys.ESCAPE)
    assert zoomed_to(deep) == "main"
    deep.run("document.activeElement.blur()")
    deep.press(Keys.ESCAPE)
    assert zoomed_to(deep) == "all"


def test_a_search_shows_its_matches_and_show_all_the_root(deep):
    """The match is some thousandth of the time, and 80 frames deep."""
    deep.find("#flame-search").send_keys("tiny")
    assert re.fullmatch(r"\S+ ms of .* match \(0\.\d%\)", deep.texts("#matched")[0])
    assert is_in_view(deep, ".frame.match", "#flame-view")
    assert not is_in_view(deep, frame(deep, "all"), "#flame-view")
    deep.find("#flame-reset").click()
    assert is_in_view(deep, frame(deep, "all"), "#flame-view")
    assert is_in_view(deep, frame(deep, "all"))
    frame(deep, "steady").send_keys(Keys.ENTER)
    assert deep.texts(".frame.match") == []
    assert re.fullmatch(r"0 of .* \(0\.0%\); Show all finds more", deep.texts("#matched")[0])


def test_blocked_time_has_a_flame_graph(page, launch):
    launch(page.box.compile("short_regions"), 20)
    page.open(width=PHONE).bring_into_view("#flame-measure")
    page.touch([page.middle("#flame-measure [value=blocked]")])
    assert {"usleep", "<blocked> sleep", "<blocked> pipe"} <= set(page.texts(".frame"))
    page.bring_into_view(".frame[aria-label^='usleep,']")
    page.touch([page.middle(frame(page, "usleep"))])
    assert zoomed_to(page) == "usleep"
    assert page.tip()[0] == "usleep" and value_of(page.tip()[1][7:].split(",")[0]) > 0.19
