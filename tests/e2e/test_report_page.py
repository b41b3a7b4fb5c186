"""Drives the HTML report in a browser. Synthetic traces give it known times and awkward names."""
import os
import re
from contextlib import contextmanager

import otf2
import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from device_traces import SAXPY, write_pipeline
from harness import ROOT
from reports import analysis
from test_counters import write_counted_trace
from test_energy import write_energy_trace

MS = 1_000_000
MARKUP = "<img src=x onerror=document.body.remove()><!--"


@contextmanager
def synthetic(folder, thread_count=1):
    with otf2.writer.open(str(folder), timer_resolution=1_000_000_000) as trace:
        node = trace.definitions.system_tree_node("node")
        process = trace.definitions.location_group("app", system_tree_parent=node)
        yield trace, [trace.event_writer(f"{MARKUP} ({100 + i})", group=process)
                      for i in range(thread_count)]


def write_calls(folder, source="app.c"):
    """One second of main: 100 ms of its own, 600 in </script>, and 300 in MARKUP."""
    with synthetic(folder) as (trace, [thread]):
        main, script, markup = (
            trace.definitions.region(name, source_file=source, begin_line_number=line)
            for line, name in enumerate(["main", "</script>", MARKUP], 1))
        power = trace.definitions.metric("power", unit="W",
                                         metric_mode=otf2.MetricMode.ABSOLUTE_NEXT)
        thread.enter(0, main)
        thread.metric(0, power, 40.0)
        thread.enter(100 * MS, script)
        thread.leave(700 * MS, script)
        thread.metric(700 * MS, power, 90.0)
        thread.enter(700 * MS, markup)
        thread.leave(1000 * MS, markup)
        thread.leave(1000 * MS, main)


@pytest.fixture
def calls(page, box):
    write_calls(box.folder / "trace")
    page.open()
    return page


def test_names_stay_text_and_tables_sort(calls):
    names = "#table-functions tbody td:first-child"
    assert calls.texts(names) == ["</script>", MARKUP, "main"]
    assert calls.texts("img") == []
    assert "default-src 'none'" in calls.find("meta[http-equiv]").get_attribute("content")
    total = calls.browser.find_element(By.XPATH, "//*[@id='table-functions']//button[.='Total']")
    total.click()
    assert calls.texts(names) == ["main", "</script>", MARKUP]
    calls.press(Keys.ENTER)
    assert calls.texts(names) == [MARKUP, "</script>", "main"]
    assert calls.texts("#table-functions th[aria-sort=ascending]") == ["Total"]


def test_timeline_by_keyboard(calls):
    assert not calls.find("#aggregated").is_displayed()
    assert calls.visible_time() == (0, 1)
    whole = calls.picture()
    calls.find("#timeline-view").send_keys("+")
    assert calls.visible_time() == (0.25, 0.75)
    assert calls.picture() != whole
    calls.press(Keys.RIGHT)
    assert calls.visible_time() == (0.35, 0.85)
    calls.press("0", Keys.DOWN, Keys.DOWN, "n")
    assert calls.texts("#tip > *")[0] == "</script>"
    assert "600 ms from 0.100000 s" in calls.texts("#spoken")[0]
    calls.press(Keys.ENTER)
    assert calls.visible_time() == (0.04, 0.76)
    calls.press("0", Keys.DOWN, "n", "n")
    assert calls.texts("#tip > *")[:2] == ["power: 90 W", "300 ms from 0.700000 s"]


def test_timeline_by_pointer(calls):
    canvas = calls.find("canvas")
    inner_regions = 24 + 22 + 17 + 8 - canvas.size["height"] // 2
    ActionChains(calls.browser).move_to_element_with_offset(canvas, 0, inner_regions).perform()
    assert calls.texts("#tip strong") == ["</script>"]
    ActionChains(calls.browser).double_click().perform()
    assert calls.visible_time() == (0.04, 0.76)
    ActionChains(calls.browser).click_and_hold().move_by_offset(-100, 0).release().perform()
    start, end = calls.visible_time()
    assert start > 0.08 and end - start == pytest.approx(0.72, abs=0.001)
    calls.find("#zoom-all").click()
    assert calls.visible_time() == (0, 1)


def test_timeline_survives_having_no_room(calls):
    calls.run("document.querySelector('#timeline-view').style.width = '20px'")
    calls.find("#zoom-in").click()
    assert calls.visible_time() == (0.25, 0.75)


def test_flame_graph_searches_and_zooms(calls):
    assert calls.texts(".frame") == ["all", "main", "</script>", MARKUP]
    calls.find("#flame-search").send_keys(" </SCRIPT")
    assert calls.texts(".frame.match") == ["</script>"]
    assert calls.find("#matched").text == "600 ms of 1.00 s match (60.0%)"
    frame = calls.press(Keys.TAB, Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert frame.text == MARKUP
    assert frame.size["width"] == calls.find(".frame").size["width"]
    assert calls.texts(".frame") == ["main", "all", MARKUP]
    calls.press(Keys.ESCAPE)
    assert len(calls.texts(".frame")) == 4


def test_colours_follow_the_system(calls):
    if calls.browser.name == "firefox":
        pytest.skip("Firefox cannot change its colour scheme while it runs")
    looks = []
    for scheme in "dark", "light":
        calls.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        calls.browser.refresh()
        colour = calls.find("body").value_of_css_property("background-color")
        looks.append((int(re.search(r"\d+", colour)[0]), calls.picture()))
    [(dark, dark_picture), (light, light_picture)] = looks
    assert dark < 50 and light > 200 and dark_picture != light_picture


def test_source_is_read_from_regular_files_only(page, box):
    write_calls(box.folder / "trace")
    source = box.folder / "app.c"
    os.mkfifo(source)
    page.open()
    assert page.texts("#source p") == ["No text for app.c: it is not a regular file."]
    source.unlink()
    source.write_bytes(b"\xef\xbb\xbffirst\r\n</script>\r\n\xff")
    page.open()
    assert page.texts(".listing .code") == ["first", "</script>", "\\xff"]


def test_baseline_gets_a_table(page, box):
    write_calls(box.folder / "trace")
    write_calls(box.folder / "before")
    page.open("--baseline=before")
    assert page.texts("#table-baseline-functions tbody tr:first-child td")[:5] == [
        "</script>", "app.c:2", "600 ms", "600 ms", "0"]


def test_finding_leads_to_its_line(page, box, launch):
    built = box.folder / "imbalance"
    (box.folder / "imbalance.c").write_text((ROOT / "examples/imbalance.c").read_text())
    assert box.run("gcc", "-O2", "-g", "-fopenmp", "imbalance.c", "-o", built).status == 0
    launch(built)
    page.open()
    link = page.find("#finding-list a")
    number = int(link.text.removeprefix("imbalance.c:"))
    link.send_keys(Keys.ENTER)
    source = (box.folder / "imbalance.c").read_text().splitlines()
    assert page.texts("tr:target .code") == [source[number - 1]]
    assert page.texts("#legend label") == ["Regions", "Samples", "Off CPU", "I/O", "CPU"]
    assert page.texts("#table-regions tbody td")[0].startswith("!$omp parallel @imbalance.c")
    assert str(box.folder / "mandelbrot.pgm") in page.texts("#table-files td")


def test_folded_stretches_have_a_row(page, box, launch):
    count = 400_000
    launch("dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}")
    page.open()
    events, folded = page.run("""return ['io', 'folded'].map(layer =>
        groups[0].rows.find(r => r.layer === layer).tracks[0].count.reduce((a, b) => a + b))""")
    rows = analysis(box)["folded"]
    totals = {row["name"]: row["count"] for row in rows}
    assert folded == sum(row["count"] for row in rows) > count
    assert 2 * count <= events + totals["read"] + totals["write"] < 2 * count + 100
    assert {"read", "write"} <= set(page.texts("#table-folded td"))


def test_large_trace_is_aggregated_until_a_part_is_chosen(page, box, launch):
    count = 400_000
    launch("dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}",
           options={"detail": "full"})
    page.open()
    assert page.file.stat().st_size < 8 << 20
    assert "aggregated" in page.find("#aggregated").text
    drawn = page.run(
        "return groups[0].rows.find(r => r.layer === 'io').tracks[0].count.reduce((a, b) => a + b)")
    assert 2 * count <= drawn < 2 * count + 100
    page.find("#timeline-view").send_keys("+" * 12)
    page.open(*page.texts("#aggregated code")[-1].split())
    assert not page.find("#aggregated").is_displayed()


def test_many_threads_scroll_and_filter(page, box):
    with synthetic(box.folder / "trace", thread_count=40) as (trace, threads):
        work = trace.definitions.region("work")
        for thread in threads:
            thread.enter(0, work)
            thread.leave(MS, work)
    page.open()
    assert page.find("canvas").size["height"] < page.find("#timeline-view > *").size["height"]
    assert len(page.texts("#table-threads tbody tr")) == 12
    page.find("#table-threads > button").click()
    assert len(page.texts("#table-threads tbody tr")) == 40
    page.find("#thread-filter").send_keys("(139)")
    page.find("#timeline-view").send_keys(Keys.DOWN)
    assert page.texts("#spoken") == [f"{MARKUP} (139), regions"]


def test_counters_have_tables(page, box):
    write_counted_trace(box, ["instructions", "cycles", "cache-misses", "cache-references"])
    page.open()
    assert page.texts("#table-counters-functions th")[-2:] == ["IPC", "cache miss rate"]
    fast = page.texts("#table-counters-functions tbody tr:first-child td")
    assert (fast[0], float(fast[-2]), fast[-1]) == ("fast", 2, "10.0%")
    assert page.texts("#table-counters-regions td.text") == ["solve"]


def test_energy_is_plotted_as_power(box, page):
    write_energy_trace(box.folder / "trace")
    page.open()
    assert page.texts("#table-energy tbody tr:first-child td")[:3] == [
        "packages and DRAM together", "", "422"]
    assert page.run(
        "const { name, unit, most } = report.timeline.series[0]; return [name, unit, most]"
    ) == ["package power", "W", 300]


def test_streams_are_rows_and_no_threads(page, box):
    write_pipeline(box.folder / "trace")
    page.open()
    facts = dict(zip(page.texts("#facts dt"), page.texts("#facts dd:not(.meaning)")))
    assert (facts["Threads"], facts["Accelerators"]) == ("1", "2")
    assert page.texts("#table-accelerators td.bar") == ["46.0%"]
    assert page.texts("#table-kernels td:first-child") == [SAXPY, "reduce"]
    page.find("#thread-filter").send_keys("stream 8")
    page.find("#timeline-view").send_keys(Keys.DOWN, "n")
    assert page.texts("#tip *")[:2] == ["copy host to device", "100 ms from 0.100000 s"]


def test_a_block_device_has_a_row(page, box):
    with synthetic(box.folder / "trace", 0) as (trace, _):
        define = trace.definitions
        paradigm = define.io_paradigm("block_io", "block I/O", otf2.IoParadigmClass.SERIAL,
                                      otf2.IoParadigmFlag.OS)
        handle = define.io_handle("/dev/sda", None, paradigm)
        device = trace.event_writer("block I/O events for /dev/sda",
                                    group=next(iter(define.location_groups)))
        for time, match in (0, 1), (10, 2):
            device.io_operation_begin(time * MS, handle, otf2.IoOperationMode.READ,
                                      otf2.IoOperationFlag.NON_BLOCKING, 512, match)
        for time, match in (20, 1), (50, 2):
            device.io_operation_complete(time * MS, handle, 512, match)
    page.open()
    page.find("#timeline-view").send_keys(Keys.DOWN, "n", "n")
    assert page.texts("#tip *")[:3] == ["request", "/dev/sda", "30.0 ms from 0.020000 s"]


def test_counts_are_not_shown_as_times(page, launch):
    launch(page.box.compile("uneven_events"), options={"event": "page-faults", "count": 10})
    page.open()
    assert page.texts("#table-functions h3") == ["Functions: Count of page-faults"]
    for part in "#table-functions td", "#table-lines td", "#matched", "#source td.number":
        texts = " ".join(page.texts(part))
        assert re.search(r"4,\d\d0", texts) and not re.search(r"\d [nµm]?s\b", texts), part
