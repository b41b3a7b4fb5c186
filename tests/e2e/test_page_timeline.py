"""The page's timeline shows what it says, by mouse, keyboard and touch. All traces are recorded."""
import re

import pytest
from selenium.webdriver.common.keys import Keys

import mpis
from browsers import GUTTER, PHONE
from harness import ROOT, line_of
from test_block_io import device, writing  # noqa: F401
from tracefs import record as record_with_tracefs

approx = pytest.approx
CANVAS = "#timeline-view canvas"


@pytest.fixture
def dense(page, launch):
    launch(page.box.compile("short_regions"), options={"detail": "full"})
    return page


@pytest.fixture
def phases(page, launch):
    """Short regions, a sleep, a slow read and steady work."""
    launch(page.box.compile("short_regions"), 300)
    return page


def point_at(page, x, y):
    """Counts x from the start of the time in view."""
    canvas = page.rectangle(CANVAS)
    return page.mouse(canvas["x"] + GUTTER + x, canvas["y"] + y)


def interval_in(tip):
    length, unit, start = re.search(r"(\S+) (\S+) from (\S+) s", " ".join(tip)).groups()
    return float(start), float(start) + float(length) * {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3}[unit]


def colour_of(page, name):
    return page.colour(page.run("return colourFor('function', arguments[0])", name))


def test_the_pointer_finds_the_interval_that_is_drawn(dense):
    dense.open().bring_into_view(CANVAS)
    y = dense.row("regions")
    assert colour_of(dense, "wait") != colour_of(dense, "short")
    solid = [x for x, pixel in enumerate(dense.pixels(y - 6)) if pixel == colour_of(dense, "wait")]
    assert len(solid) >= 30
    for x in solid[:32]:
        point_at(dense, x, y).perform()
        assert dense.tip()[0] == "wait"
    start, end = interval_in(dense.tip())
    point_at(dense, x, y).double_click().perform()
    assert dense.visible_time() == approx((start, end), abs=(end - start) / 5)


def test_a_busy_row_has_no_blank_column(dense):
    dense.open()
    dense.find("#timeline-view").send_keys("+")
    colours = [colour_of(dense, name) for name in ("short", "wait")]
    for _ in range(4):
        start, end = dense.visible_time()
        pixels = dense.pixels(dense.row("regions") - 6)
        busy = dense.run("""const { start, end } = timeline.view.rows[1].tracks[0];
            const [from, step, busy] = [timeline.view.from, timeline.perPixel, []];
            start.forEach((begin, i) => {
              for (let x = Math.floor((begin - from) / step); x * step < end[i] - from; x++) {
                busy[x] = (busy[x] || 0) + Math.min((end[i] - from) / step, x + 1)
                  - Math.max((begin - from) / step, x);
              }
            });
            return Array.from({ length: arguments[0] }, (_, x) => busy[x] || 0)""", len(pixels))
        filled = [pixel for pixel, share in zip(pixels, busy) if share > 0.7]
        # The pixels of one interval share its opacity, so one beside a real gap is a little paler.
        assert len(filled) > len(pixels) / 4 and all(pixel[3] > 170 for pixel in filled)
        assert set(filled) & set(colours)
        dense.press("+")


def test_tap_and_pinch(phases):
    canvas = phases.open(width=PHONE).bring_into_view(CANVAS)
    y = canvas["y"] + phases.row("samples")
    left, right = canvas["x"] + GUTTER, canvas["x"] + canvas["width"]
    phases.touch([(right - 20, y)])
    assert phases.tip()[0] in ("steady", "cpu_time_us") or "clock_gettime" in phases.tip()[0]
    start, end = phases.visible_time()
    middle = (left + right) / 2
    phases.touch(*([(middle + side * gap, y) for gap in (20, 40, 60, 80)] for side in (-1, 1)))
    first, last = phases.visible_time()
    assert last - first == approx((end - start) / 4, rel=0.1)
    assert (first + last) / 2 == approx((start + end) / 2, abs=(end - start) / 20)
    phases.touch([(middle + shift, y) for shift in (60, 20, -20, -60)])
    assert phases.visible_time()[0] > first


def test_the_toolbar_stays_put_on_a_phone(dense):
    dense.open(width=PHONE).bring_into_view("#zoom-in")
    start, end = dense.visible_time()
    layers = dense.rows()
    button = dense.middle("#zoom-in")
    for zooms in range(1, 9):
        dense.touch([button])
        first, last = dense.visible_time()
        assert last - first == approx((end - start) / 2 ** zooms, rel=0.02)
        assert dense.middle("#zoom-in") == button and dense.rows() == layers


@mpis.each("openmpi")
def test_filtering_by_rank(page, box, mpi):
    mpi.record(box, 3, mpi.compile(box, "mpi_delays"), "chain", 2)
    for typed in "rank 1", " Rank  1 ", "rank1":
        field = page.open().find("#thread-filter")
        field.clear()
        field.send_keys(typed)
        assert [row["layer"] for row in page.rows()].count("heading") == 1
        page.find("#timeline-view").send_keys(Keys.DOWN, "n")
        assert page.tip()[-1].endswith(", rank 1")
    assert not page.find("#no-rows").is_displayed()
    field.send_keys("7")
    assert page.find("#no-rows").text == "No thread or rank matches “rank17”."


def test_many_ranks(page, box):
    script = ("for rank in $(seq 0 39); do PMI_RANK=$rank PMI_SIZE=40 "
              f"{box.launcher} -q -o job/$rank dd if=/dev/zero of=/dev/null count=200; done")
    assert box.run("sh", "-ec", f"mkdir job; {script}").status == 0
    page.open(trace="job")
    assert page.find("#compact").is_selected()
    rows = page.rows()
    assert [row["title"] for row in rows] == [f"rank {rank}" for rank in range(40)]
    opaque = [next(x for x, pixel in enumerate(page.pixels(row["y"])) if pixel[3] > 160)
              for row in rows[:30:10]]
    assert opaque == sorted(set(opaque)), "the ranks ran one after another"
    page.find("#thread-filter").send_keys("rank 1")
    assert [row["title"] for row in page.rows()] == ["rank 1"]


@pytest.mark.parametrize("is_cached", [True, False])
def test_controls_and_picture_agree_after_back(phases, is_cached):
    phases.open()
    if not is_cached:
        phases.run("onunload = () => {}")
    phases.find("#legend [name=samples]").click()
    phases.find("#thread-filter").send_keys("sleep")
    phases.find("#flame-search").send_keys("steady")
    phases.browser.get("about:blank")
    phases.browser.back()
    phases.settle()
    for _ in range(2):
        layers = [row["layer"] for row in phases.rows()]
        is_filtered = phases.find("#thread-filter").get_property("value") != ""
        assert (layers.count("heading") == 1) == is_filtered
        assert ("CPU" in [row["title"] for row in phases.rows()]) == phases.find(
            "#legend [name=cpu]").is_selected()
        assert phases.find("#legend [name=samples]").is_selected() or "samples" not in layers
        phases.find("#legend [name=cpu]").click()
    is_searching = phases.find("#flame-search").get_property("value") != ""
    assert bool(phases.texts(".frame.match")) == is_searching


def test_the_chosen_interval_stays(dense):
    dense.open()
    dense.find("#timeline-view").send_keys("+++", *[Keys.RIGHT] * 8, Keys.DOWN, "nnn")
    start, end = interval_in(dense.tip())
    dense.press("+" * 7)
    first, last = dense.visible_time()
    assert first < end and start < last and last - first < 0.01
    dense.press("-" * 10, Keys.DOWN, "n")
    assert interval_in(dense.tip())[0] == approx(start, abs=0.05)
    assert interval_in(dense.tip())[1] >= start
    dense.press(Keys.UP)
    assert dense.visible_time()[0] == 0 and dense.find("#cursor").is_displayed()


@pytest.mark.parametrize("by_pointer", [True, False])
def test_scrolling_closes_the_tooltip(phases, by_pointer):
    phases.open().bring_into_view(CANVAS)
    if by_pointer:
        point_at(phases, 50, phases.row("samples")).perform()
    else:
        phases.find("#timeline-view").send_keys(Keys.DOWN, "n")
    phases.settle()
    assert phases.tip()
    phases.run("scrollBy(0, 900)")
    phases.settle()
    assert not phases.tip()


def test_wide_bars_have_labels(phases):
    phases.open()
    assert "<blocked> sleep" in phases.captions("scheduling")
    assert any(text.startswith("read pipe:") for text in phases.captions("io"))
    # Other work on the machine cuts the samples into short runs, so this looks at the longest.
    length = phases.run("""const { tracks: [{ start, end, value }] } = timeline.view.rows.find(
            ({ layer }) => layer === 'samples');
        let [first, from, length] = [0, 0, 0];
        for (let i = 1; i < start.length; i++) {
          if (start[i] !== end[i - 1] || value[i] !== value[first]) first = i;
          if (end[i] > timeline.end - 2e8 && end[i] - start[first] > length) {
            [from, length] = [start[first], end[i] - start[first]];
          }
        }
        timeline.show(from, length);
        return length;""")
    assert length > 1.5e6 and phases.captions("samples") == ["steady"]
    phases.find("#zoom-all").click()
    canvas = phases.bring_into_view(CANVAS)
    y = phases.row("scheduling")
    row = phases.pixels(y - 5)
    x = next(x for x in range(len(row)) if set(row[x:x + 40]) == {phases.colour("blocked")})
    point_at(phases, x + 20, y).perform()
    assert phases.tip()[:3] == ["<blocked> sleep", "main > usleep",
                                f"short_regions.c:{line_of('short_regions.c', 'sleep')}"]
    cursor = phases.rectangle("#cursor")
    assert cursor["x"] == approx(canvas["x"] + GUTTER + x + 20, abs=1)
    assert cursor["height"] == approx(canvas["height"], abs=1)
    start, end = interval_in(phases.tip())
    assert start < float(phases.texts("#cursor")[0].removesuffix(" s")) < end


def test_a_part_in_one_unit_of_time(phases):
    phases.open("--from", "0.05", "--to", "0.15")
    assert phases.visible_time() == (0.05, 0.15)
    assert phases.texts("#facts dt, #facts dd")[:2] == ["Selected time", "100 ms"]
    ticks = [text for text, y in phases.painted_texts() if y < 20]
    assert len(ticks) > 2 and all(0.05 <= float(text.removesuffix(" s")) <= 0.15 for text in ticks)
    phases.find("#timeline-view").send_keys("--", Keys.LEFT, Keys.DOWN, "n")
    assert phases.visible_time() == (0.05, 0.15) and interval_in(phases.tip())[0] >= 0.05


def test_a_metric_is_plotted(dense):
    dense.open().bring_into_view(CANVAS)
    y = dense.row("metrics")
    low, high = (dense.pixels(level) for level in (y + 12, y - 12))
    solid = dense.colour("metric")
    assert low.index(solid) < high.index(solid)
    values = []
    for pixels, level in (low, y + 12), (high, y - 12):
        point_at(dense, pixels.index(solid), level).perform()
        values.append(float(dense.tip()[0].split()[-1]))
    assert values == approx([5.3, 23.7], abs=2)


def test_an_accelerator_has_rows(page, launch):
    launch(page.box.compile("device_replay", f"-I{ROOT}"), "mixed", options={"accel": "openmp"})
    page.open()
    page.find("#thread-filter").send_keys("stream 7")
    page.find("#timeline-view").send_keys(Keys.DOWN, "n", Keys.ENTER)
    assert page.captions("activity")[0] == "early"
    assert page.pixels(page.row("activity") - 6)[300] == colour_of(page, "early")


@pytest.mark.as_root
def test_a_block_device_has_a_row(page, box, device):  # noqa: F811
    record_with_tracefs(box, "--block-io", *writing(device))
    page.open()
    page.find("#thread-filter").send_keys(f"for {device}")
    page.find("#timeline-view").send_keys(Keys.DOWN, "n", Keys.ENTER)
    assert page.captions("io")[0] == f"request {device}"
    assert page.pixels(page.row("io") - 5)[300] == page.colour("io")
