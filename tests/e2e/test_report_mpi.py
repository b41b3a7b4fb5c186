"""The report on MPI: planted delays in real jobs, and exact values in other tools' traces."""
import os
import re
import shutil

import otf2
import pytest

import mpis
from harness import line_of
from messages import mpi_events, paired_messages
from reports import analysis, by, report

MPI_FINDINGS = {"late_sender", "late_receiver", "collective_imbalance", "tiny_messages"}
# Twenty steps of 20 ms.
PLANTED = 0.4
MS = 1_000_000


def mpi_findings(found):
    return [finding for finding in found["findings"] if finding["kind"] in MPI_FINDINGS]


def delays(box, mpi, ranks, *arguments, **keywords):
    mpi.record(box, ranks, mpi.compile(box, "mpi_delays"), *arguments, **keywords)
    return analysis(box)


def check_parts(found):
    for row in found["ranks"]:
        assert row["startup"] + row["communication"] + row["outside"] == pytest.approx(row["time"])
        assert row["wait_time"] + row["transfer"] == pytest.approx(row["communication"])
    in_calls = sum(row["time"] for row in found["mpi"]["calls"]
                   if not row["name"].startswith(("MPI_Init", "MPI_Finalize")))
    assert [found["mpi_time"], found["mpi"]["time"], in_calls] == pytest.approx(
        [sum(row["communication"] for row in found["ranks"])] * 3)


@mpis.each()
def test_ranks_that_take_turns_at_being_slow(box, mpi):
    mpi.record(box, 2, mpi.compile(box, "mpi_turns"))
    found = analysis(box)
    finding = mpi_findings(found)[0]
    assert (finding["kind"], finding["function"]) == ("collective_imbalance", "remesh")
    assert finding["line"] == line_of("mpi_turns.c", "cause")
    assert [row["threads"] for row in found["ranks"]] == [1, 1] and len(found["threads"]) == 2
    check_parts(found)
    assert re.search(r" 120 +960 B  MPI_Allreduce  mpi_turns.c:\d+", report(box))


@mpis.each(mpis.OPEN_MPI)
@pytest.mark.parametrize("case, kind, mark", [
    ("collective", "collective_imbalance", "delay"), ("broadcast", "collective_imbalance", "delay"),
    ("asleep", "collective_imbalance", "after sleep"), ("chain", "late_sender", "delay"),
    ("polling", "late_sender", "delay"), ("probing", "late_sender", "delay"),
    ("late_receiver", "late_receiver", "delay"), ("in_region", "collective_imbalance", "delay")])
def test_a_planted_delay_has_its_rank_and_line(box, mpi, case, kind, mark):
    found = delays(box, mpi, 3, case)
    finding = mpi_findings(found)[0]
    assert (finding["kind"], finding["rank"], finding["line"]) == (
        kind, 2, line_of("mpi_delays.c", mark))
    # The benchmark checks the cost closely, on a machine that does nothing else.
    assert PLANTED / 3 < finding["cost"] < PLANTED * 2
    check_parts(found)
    if case == "asleep":
        assert found["ranks"][2]["outside"] > PLANTED
    if case == "in_region":
        # As work, the waiting in MPI would make one thread of each team look far busier.
        assert found["openmp"]["regions"][0]["load_balance"] > 0.7
        assert found["mpi"]["hybrid_efficiency"] < found["mpi"]["parallel_efficiency"]
        assert not {"load_imbalance", "fine_regions"} & by("kind", found["findings"]).keys()


@mpis.each(mpis.OPEN_MPI)
@pytest.mark.parametrize("case", ["balanced", "server"])
def test_a_balanced_program_has_no_finding(box, mpi, case):
    found = delays(box, mpi, 2, case)
    assert not mpi_findings(found) and "slow_rank" not in by("kind", found["findings"])


@mpis.each(mpis.OPEN_MPI)
def test_tiny_messages_name_the_line_that_sends_them(box, mpi):
    finding = by("kind", delays(box, mpi, 2, "tiny", 40)["findings"])["tiny_messages"]
    assert (finding["rank"], finding["line"]) == (1, line_of("mpi_delays.c", "send"))
    assert "1,600,000 messages of 8 B" in finding["evidence"]


@mpis.each(mpis.OPEN_MPI)
def test_one_rank_alone_claims_no_waiting(box, mpi):
    delays(box, mpi, 2, "collective", 5)
    found = analysis(box, "--rank", 0)
    [row] = found["ranks"]
    assert row["communication"] > 0 and row["wait_time"] is row["transfer"] is None
    assert not mpi_findings(found)


def move_to_other_host(anchor, offset, drift):
    """As if the wall clock had been off. The anchor keeps its size."""
    text = anchor.read_bytes()
    first = int(re.search(rb"CLOCK_PAIRS\0(\d+):", text)[1])
    text = re.sub(rb"(\d{6,}):(\d{19})", lambda pair: b"%s:%d" % (
        pair[1], int(pair[2]) + offset + int((int(pair[1]) - first) * drift)), text)
    anchor.write_bytes(re.sub(rb"(?<=NODENAME\0)[^\0]", b"_", text))


@mpis.each(mpis.OPEN_MPI)
@pytest.mark.parametrize("offset, drift", [(-300 * MS, 0), (300 * MS, 0), (-5 * MS, 5e-4)])
def test_messages_correct_the_clock_of_another_host(box, mpi, offset, drift):
    program = mpi.compile(box, "mpi_delays")
    result = mpi.run(box, *mpi.mpirun(2), box.launcher, "-o", "run/{RANK}", program, "chain")
    assert result.status == 0
    merge = box.launcher.with_name("lo2s-merge")
    assert box.run(merge, "-o", "right", "run").status == 0
    move_to_other_host(box.folder / "run/0/traces.otf2", offset, drift)
    assert box.run(merge, "-o", "trace", "run").status == 0
    trace = box.trace()
    assert len(paired_messages(trace)) == 20
    begins, ends = ([event.time for _, event in mpi_events(trace, kind)]
                    for kind in (otf2.events.MpiCollectiveBegin, otf2.events.MpiCollectiveEnd))
    assert all(begin < end for begin, end in zip(begins[1::2], ends[::2], strict=True))
    assert "the clock was moved forward" in trace.properties["LO2S::NOTES"]
    right, corrected = analysis(box, trace="right"), analysis(box)
    for key in "time", "communication":
        assert [row[key] for row in corrected["ranks"]] == pytest.approx(
            [row[key] for row in right["ranks"]], abs=0.002)
    assert mpi_findings(corrected)[0]["line"] == line_of("mpi_delays.c", "delay")


class ScorePTrace:
    """Writes MPI's events with the definitions that Score-P gives them. Times are in ms."""

    def __init__(self, archive, ranks):
        self.define = define = archive.definitions
        node = define.system_tree_node("node1", class_name="node")
        self.writers = [archive.event_writer("Master thread", group=define.location_group(
            f"MPI Rank {rank}", system_tree_parent=node)) for rank in range(ranks)]
        everyone = list(define.locations)
        define.group("", otf2.GroupType.COMM_LOCATIONS, otf2.Paradigm.MPI, members=everyone)
        self.world = define.comm("MPI_COMM_WORLD", define.group(
            "", otf2.GroupType.COMM_GROUP, otf2.Paradigm.MPI, members=everyone))
        self.now = [0] * ranks

    def visit(self, rank, region, until, first=None, last=None):
        writer, end = self.writers[rank], round(until * MS)
        writer.enter(self.now[rank], region)
        if first:
            first(writer, self.now[rank])
        if last:
            last(writer, end)
        writer.leave(end, region)
        self.now[rank] = end

    def work(self, rank, name, line, until):
        region = self.define.region(name, paradigm=otf2.Paradigm.COMPILER, source_file="/src/app.c",
                                    begin_line_number=line)
        self.visit(rank, region, until)

    def call(self, rank, name, until, **events):
        self.visit(rank, self.define.region(name, paradigm=otf2.Paradigm.MPI), until, **events)

    def send(self, rank, peer, until):
        self.call(rank, "MPI_Send", until,
                  first=lambda writer, time: writer.mpi_send(time, peer, self.world, 0, 1000))

    def receive(self, rank, peer, until):
        self.call(rank, "MPI_Recv", until,
                  last=lambda writer, time: writer.mpi_recv(time, peer, self.world, 0, 1000))

    def barrier(self, rank, until):
        self.call(rank, "MPI_Barrier", until,
                  first=lambda writer, time: writer.mpi_collective_begin(time),
                  last=lambda writer, time: writer.mpi_collective_end(
                      time, otf2.CollectiveOp.BARRIER, self.world, 2 ** 32 - 1, 0, 0))


def test_a_chain_of_waits_in_a_trace_of_score_p(box):
    """Rank 2 has 30 ms more work, and a message passes the delay on through 1 to 0."""
    with otf2.writer.open(str(box.folder / "trace"), timer_resolution=1000 * MS) as archive:
        trace = ScorePTrace(archive, 3)
        for rank in range(3):
            trace.call(rank, "MPI_Init", 500)
        for start in range(500, 1000, 50):
            for rank in range(3):
                trace.work(rank, "solve", 10, start + 10)
            trace.work(2, "remesh", 20, start + 40)
            trace.send(2, 1, start + 41)
            trace.receive(1, 2, start + 42)
            trace.send(1, 0, start + 43)
            trace.receive(0, 1, start + 44)
            for rank in range(3):
                trace.barrier(rank, start + 50)
        for rank in range(3):
            trace.call(rank, "MPI_Finalize", 1100)
    found = analysis(box)
    [finding] = found["findings"]
    assert (finding["kind"], finding["rank"], finding["file"], finding["line"]) == (
        "late_sender", 2, "/src/app.c", 20)
    assert finding["cost"] == pytest.approx(0.3, rel=0.05)
    assert [[row[key] for key in ("startup", "wait_time", "transfer", "outside")]
            for row in found["ranks"]] == [pytest.approx(row) for row in (
                [0.6, 0.32, 0.08, 0.1], [0.6, 0.31, 0.09, 0.1], [0.6, 0.03, 0.07, 0.4])]
    mpi = found["mpi"]
    assert [mpi[key] for key in ("parallel_efficiency", "load_balance", "communication_efficiency",
                                 "serialization_efficiency", "transfer_efficiency")
            ] == pytest.approx([0.4, 0.5, 0.8, 0.4 / 0.43, 0.43 / 0.5], abs=1e-4)
    assert sorted(mpi["pairs"], key=lambda row: row["from"]) == [
        {"from": rank, "to": rank - 1, "messages": 10, "bytes": 10000} for rank in (1, 2)]
    receives = by("name", mpi["calls"])["MPI_Recv"]
    assert [receives[key] for key in ("count", "bytes", "time", "wait_time")] == pytest.approx(
        [20, 20000, 0.66, 0.62])
    # Messages that are cut off at the start must not shift the pairing of the later ones.
    assert analysis(box, "--from", 0.741)["findings"][0]["cost"] == pytest.approx(0.15, rel=0.1)


@mpis.each(mpis.OPEN_MPI)
def test_a_trace_of_eztrace(box, mpi):
    if not shutil.which("eztrace") or not mpi.suffix:
        pytest.skip("needs EZTrace, and the MPI that it was built for")
    program = mpi.compile(box, "mpi_delays")
    assert mpi.run(box, *mpi.mpirun(2), "eztrace", "-t", "openmpi", program, "chain").status == 0
    found = analysis(box, trace=os.path.basename(program) + "_trace/eztrace_log.otf2")
    assert [row["rank"] for row in found["ranks"]] == [0, 1]
    assert found["mpi"]["pairs"] == [{"from": 1, "to": 0, "messages": 20, "bytes": 20480}]
    finding = mpi_findings(found)[0]
    assert (finding["kind"], finding["rank"]) == ("late_sender", 1)
