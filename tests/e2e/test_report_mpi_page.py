"""MPI in the HTML report, in a browser, and in the exports."""
import re
from collections import Counter

import otf2
from otf2 import events
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

import mpis
from made_up_jobs import write_job
from messages import paired_messages
from reports import analysis, report
from test_report_exports import perfetto_slices
from test_report_page import write_calls

AXIS, GUTTER, HEADING, MPI_ROW, SAMPLE_ROW, GAP = 24, 112, 22, 17, 14, 4
MATRIX_MARGIN = 44


def point_at(shown, selector, x, y):
    """Returns the lines of the tooltip."""
    canvas = shown.find(selector)
    shown.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
    ActionChains(shown.browser).move_to_element_with_offset(
        canvas, round(x - canvas.size["width"] / 2), round(y - canvas.size["height"] / 2)).perform()
    return shown.texts("#tip:not([hidden]) > *")


def numbers_in(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


@mpis.each()
def test_page_of_a_real_job(page, box, mpi):
    mpi.record(box, 3, mpi.compile(box, "mpi_delays"), "chain", 2)
    page.open()
    assert {"MPI calls", "Messages"} <= set(page.texts("#legend label"))
    assert not page.find("#thinned").is_displayed()
    rows = page.run("return report.timeline.threads.map((row) => row.name)")
    assert sorted(rows) == sorted(thread["name"] for thread in analysis(box)["threads"])
    page.find("#timeline-view").send_keys("m")
    assert page.texts("#tip > *")[:2] == ["Message from rank 1 to rank 0", "1.00 KiB with tag 0"]
    page.find("#matrix-view").send_keys("n")
    assert page.texts("#tip > *") == ["From rank 1 to rank 0", "20.0 KiB in 20 messages"]


def test_page_without_messages_has_no_matrix(page, box):
    write_calls(box.folder / "trace")
    page.open()
    for selector in "#matrix", "nav [href='#matrix']", "#message-help", "#compact":
        assert not page.find(selector).is_displayed()
    assert not {"MPI calls", "Messages"} & set(page.texts("#legend label"))


def test_calls_and_messages_by_pointer(page, box):
    """Rank 0 sends to rank 1 at 5.007 ms, which has the message at 5.107919 ms."""
    write_job(box, 4, 1)
    page.open("--from", "5ms", "--to", "5.4ms")
    canvas = "#timeline-view canvas"
    per_us = (page.find(canvas).size["width"] - GUTTER) / 400
    first_row, pitch = AXIS + HEADING + MPI_ROW / 2, HEADING + MPI_ROW + SAMPLE_ROW + GAP
    assert point_at(page, canvas, GUTTER + 300 * per_us, first_row)[0] == "MPI_Allreduce"
    on_arrow = GUTTER + 33 * per_us, first_row + pitch / 4
    assert point_at(page, canvas, *on_arrow) == [
        "Message from rank 0 to rank 1", "16.0 KiB with tag 1",
        "sent at 0.005007 s, received 101 µs later"]
    with_arrows = page.picture()
    page.find("#legend > :nth-child(2) input").click()
    assert page.picture() != with_arrows
    assert "Message from rank 0 to rank 1" not in point_at(page, canvas, *on_arrow)


def test_matrix_by_pointer_and_keyboard(page, box):
    write_job(box, 4, 2)
    page.open()
    assert point_at(page, "#matrix-view", MATRIX_MARGIN + 64 * 1.5, MATRIX_MARGIN + 32) == [
        "From rank 0 to rank 1", "32.0 KiB in 2 messages"]
    assert page.texts("#matrix-least, #matrix-most") == ["16.0 KiB", "32.0 KiB"]
    page.find("#matrix-view").send_keys(Keys.DOWN, Keys.DOWN)
    assert page.texts("#spoken") == ["From rank 1 to rank 0, 16.0 KiB in 2 messages"]
    page.press(Keys.RIGHT)
    assert page.texts("#tip > *") == ["From rank 1 to rank 1", "no messages"]
    page.find("[value=messages]").click()
    assert page.texts("#matrix-most") == ["2 messages"]


def test_page_of_a_thousand_ranks(page, box):
    write_job(box, 1024, 60)
    page.open()
    assert page.file.stat().st_size < 10_000_000
    assert page.find("#compact").is_selected()
    held, total, stride, drawn, in_view = numbers_in(page.find("#thinned").text)
    assert (total, stride) == (1024 * 60 * 2, 4) and 0.9 < held * stride / total < 1.1
    assert 100 < drawn < 1000 < in_view
    page.find("#thread-filter").send_keys("rank 341")
    page.find("#timeline-view").send_keys(Keys.DOWN, "n")
    assert page.texts("#tip > *")[-1] == "solver (100341), rank 341"
    page.find("#matrix-view").send_keys("n", "n")
    assert page.texts("#tip > *") == ["From ranks 0–3 to ranks 4–7", "960 KiB in 60 messages"]
    assert len(page.texts("#table-mpi-pairs tbody tr")) == 12


def exported_messages(anchor):
    """The sends and the receives, each counted by sender, receiver, tag and size."""
    sends, receives = Counter(), Counter()
    with otf2.reader.open(str(anchor)) as trace:
        for location, event in trace.events:
            if not isinstance(event, (events.MpiSend, events.MpiRecv)):
                continue
            processes = [member.group for member in event.communicator.group.members]
            own = processes.index(location.group)
            if isinstance(event, events.MpiSend):
                sends[own, event.receiver, event.msg_tag, event.msg_length] += 1
            else:
                receives[event.sender, own, event.msg_tag, event.msg_length] += 1
    return sends, receives


@mpis.each()
def test_exports_of_a_real_job(box, mpi):
    mpi.record(box, 3, mpi.compile(box, "mpi_calls"), options=["--detail", "full"])
    expected = Counter(message[:4] for message in paired_messages(box.trace()))
    report(box, "-f", "otf2-regions", "-o", "plain")
    assert expected and exported_messages(box.folder / "plain/traces.otf2") == (expected, expected)
    report(box, "-f", "otf2-regions", "-o", "part", "--rank", 1)
    assert exported_messages(box.folder / "part/traces.otf2") == ({}, {})
    slices = perfetto_slices(report(box, "-f", "perfetto"))
    assert sum(path[-1] == "MPI_Finalize" and path.count("MPI_Finalize") == 1
               for path, _, _ in slices) == 3


def test_folded_stacks_of_a_job(box):
    write_job(box, 4, 1)
    assert sorted(report(box, "-f", "folded").splitlines()) == [
        "main;MPI_Allreduce 6", "main;refine 2", "main;relax 16"]
