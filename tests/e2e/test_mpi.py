"""What is recorded of MPI, on each MPI and through each binding, and that nothing else changes."""
import os
import re
from collections import Counter

import otf2
import pytest
from otf2 import events

import mpis
from harness import line_of
from messages import mpi_events, paired_messages
from reports import analysis

EXCHANGE = {"MPI_Init": 2, "MPI_Send": 1, "MPI_Irecv": 1, "MPI_Wait": 1, "MPI_Allreduce": 2,
            "MPI_Finalize": 2}
EXCHANGE_IN_PYTHON = """
import array
from mpi4py import MPI
world = MPI.COMM_WORLD
values = array.array("i", [world.rank] * 5)
if world.rank == 1:
    world.Send(values, 0, 7)
else:
    world.Irecv(values, 1, 7).Wait()
world.Allreduce(MPI.IN_PLACE, [values, 2, MPI.INT])
if world.rank == 0:
    print(values[0])
"""


def calls(trace):
    return Counter(call.name for call in trace.regions("MPI_"))


def check_exchange(box, result, source=None):
    assert result.stdout == "2\n"
    trace = box.trace()
    assert calls(trace) == EXCHANGE
    assert paired_messages(trace) == [(1, 0, 7, 20, "MPI_COMM_WORLD")]
    if source:
        [send] = [row for row in analysis(box)["mpi"]["calls"] if row["name"] == "MPI_Send"]
        assert (os.path.basename(send["file"]), send["line"]) == (source, line_of(source, "send"))


def check_messages(trace):
    ring = [(0, 1), (1, 2), (2, 0)]
    expected = Counter([(0, 1, 11, 48), (0, 2, 12, 20), (0, 2, 13, 24), (0, 2, 14, 28),
                        (2, 0, 31, 4), (2, 0, 32, 4), (0, 2, 33, 12)])
    for pair in ring:
        expected.update({(*pair, 15, 4): 1, (pair[0], pair[0], 17, 8): 1, (*pair, 27, 32): 3})
        expected.update({(*pair, tag, 4): 20 for tag in range(21, 26)})
    messages = paired_messages(trace)
    assert Counter(message[:4] for message in messages) == expected
    names = {message.tag: message.communicator for message in messages}
    assert (names[11], names[17]) == ("MPI_COMM_WORLD", "MPI_COMM_SELF")
    assert len({names[tag] for tag in (11, 31, 32, 33)}) == 4


def check_requests(trace):
    def ids(*kinds):
        return sorted((rank, event.request_id) for rank, event in mpi_events(trace, *kinds))
    assert ids(events.MpiIsend) == ids(events.MpiIsendComplete)
    assert ids(events.MpiIrecvRequest) == ids(events.MpiIrecv, events.MpiRequestCancelled)
    assert len(ids(events.MpiRequestCancelled)) == 3
    assert ids(events.NonBlockingCollectiveRequest) == ids(events.NonBlockingCollectiveComplete)


def check_collectives(trace):
    sizes = {}
    for rank, event in mpi_events(trace, events.MpiCollectiveEnd,
                                  events.NonBlockingCollectiveComplete):
        name = str(event.collective_op).rpartition(".")[2]
        sizes.setdefault(name, [None] * 3)[rank] = (event.size_sent, event.size_received)
        assert (event.root == 1) == (name in ("BCAST", "GATHER", "GATHERV", "SCATTER", "REDUCE"))
    assert sizes == {
        "BARRIER": [(0, 0)] * 3, "CREATE_HANDLE": [(0, 0)] * 3,
        "BCAST": [(0, 20), (20, 0), (0, 20)], "GATHER": [(8, 0), (8, 24), (8, 0)],
        "GATHERV": [(4, 0), (8, 24), (12, 0)], "SCATTER": [(0, 12), (36, 12), (0, 12)],
        "ALLGATHER": [(16, 48)] * 3, "ALLTOALLW": [(12, 24), (24, 24), (36, 24)],
        "REDUCE": [(24, 0), (24, 24), (24, 0)], "REDUCE_SCATTER": [(24, 4), (24, 8), (24, 12)],
        "ALLREDUCE": [(28, 28)] * 3}


def check_windows(trace):
    assert [(rank, event.remote, event.bytes) for rank, event
            in sorted(mpi_events(trace, events.RmaPut), key=lambda pair: pair[0])] == [
        (0, 1, 16), (1, 2, 16), (2, 0, 16)]
    counts = sum((thread.event_counts for thread in trace.threads), Counter())
    assert {name: count for name, count in counts.items() if name.startswith("Rma")} == {
        "RmaWinCreate": 3, "RmaWinDestroy": 3, "RmaPut": 3, "RmaGet": 3, "RmaAtomic": 3,
        "RmaOpCompleteNonBlocking": 9, "RmaCollectiveBegin": 6, "RmaCollectiveEnd": 6,
        "RmaRequestLock": 3, "RmaReleaseLock": 3}
    assert len(trace.definitions.rma_wins) == 1


def check_every_call(box, result):
    assert result.stdout == "ok mpi_calls\n"
    trace = box.trace()
    for check in check_messages, check_requests, check_collectives, check_windows:
        check(trace)
    # MPI makes calls of its own for the files.
    assert [calls(trace)["MPI_" + name] for name in ("Barrier", "Bcast", "Comm_dup")] == [6, 3, 3]
    assert trace.regions("MPI_Bcast")[0].role == otf2.RegionRole.COLL_ONE2ALL
    moved = Counter()
    for row in analysis(box)["mpi"]["calls"]:
        moved[row["name"]] += row["bytes"]
    assert [moved["MPI_" + name] for name in (
        "Ssend", "Mrecv", "Startall", "Iallreduce", "Neighbor_alltoall", "Get",
        "File_write_at_all", "File_read_at")] == [20, 24, 288, 84, 120, 24, 120, 60]


@mpis.each()
def test_every_kind_of_call(box, mpi):
    check_every_call(box, mpi.record(box, 3, mpi.compile(box, "mpi_calls")))


@mpis.each()
def test_all_ranks_in_one_writer(box, mpi):
    result = mpi.run(box, box.launcher, "-o", "trace", "sh", "-c", '"$@"; exit', "script",
                     *mpi.mpirun(3), mpi.compile(box, "mpi_calls"))
    check_every_call(box, result)


@mpis.each(mpis.MPICH)
def test_the_standard_abi(box, mpi):
    if not mpi.program("mpicc_abi").exists():
        pytest.skip("needs an MPI with the standard ABI; see scripts/test-mpis")
    check_every_call(box, mpi.record(box, 3, mpi.compile(box, "mpi_calls", wrapper="mpicc_abi")))


@mpis.each(mpis.OPEN_MPI)
def test_two_jobs_of_one_script_stay_apart(box, mpi):
    mpi.run(box, box.launcher, "-o", "trace", "sh", "-c", '"$@"; "$@"', "script", *mpi.mpirun(2),
            mpi.compile(box, "mpi_exchange"))
    assert sorted(paired_messages(box.trace())) == [(1, 0, 7, 20, "MPI_COMM_WORLD"),
                                                    (3, 2, 7, 20, "MPI_COMM_WORLD of job 2")]
    assert analysis(box)["mpi"]["pairs"] == [{"from": 1, "to": 0, "messages": 2, "bytes": 40}]


@mpis.each()
@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran_has_each_call_once(box, mpi, binding):
    program = mpi.compile(box, "mpi_fortran", "-cpp", f"-DBINDING={binding}",
                          "-fallow-argument-mismatch", "-w", wrapper="mpifort")
    check_exchange(box, mpi.record(box, 2, program), "mpi_fortran.f90")


@mpis.each()
@pytest.mark.parametrize("flags", [("-Wl,-z,now", "-fno-plt"), ("-no-pie", "-fno-pic")], ids=str)
def test_every_way_of_linking(box, mpi, flags):
    program = mpi.compile(box, "mpi_exchange", *flags)
    check_exchange(box, mpi.record(box, 2, program), "mpi_exchange.c")


@mpis.each()
@pytest.mark.parametrize("binding", [[], ["lazily"]], ids=str)
def test_an_mpi_that_is_loaded_later(box, mpi, binding):
    library = mpi.compile(box, "mpi_exchange", "-shared", "-fPIC", "-DAS_LIBRARY")
    result = mpi.record(box, 2, box.compile("mpi_loader"), library, *binding)
    check_exchange(box, result, "mpi_exchange.c")


@mpis.each(None if "LO2S_TEST_MPIS" in os.environ else mpis.OPEN_MPI)
def test_mpi4py(box, mpi):
    """Debian builds it only for Open MPI."""
    python = mpi.prefix / "bin/python3"
    assert mpi.record(box, 2, python, "-c", EXCHANGE_IN_PYTHON).stdout == "2\n"
    trace = box.trace()
    assert [calls(trace)[name] for name in ("MPI_Init_thread", "MPI_Allreduce")] == [2, 2]
    assert paired_messages(trace) == [(1, 0, 7, 20, "MPI_COMM_WORLD")]


@mpis.each()
def test_another_tool_gets_its_calls(box, mpi):
    tool = mpi.compile(box, "mpi_tool")
    result = mpi.record(box, 2, "sh", "-c", f'LD_PRELOAD={tool}:$LD_PRELOAD exec "$0"',
                        mpi.compile(box, "mpi_exchange"))
    assert result.stderr.count("the tool has seen a send") == 1
    check_exchange(box, result)


@mpis.each(mpis.OPEN_MPI)
def test_an_exception_may_leave_a_call(box, mpi):
    result = mpi.record(box, 1, mpi.compile(box, "mpi_exception", wrapper="mpicxx"))
    assert result.stdout == "caught\n"
    assert calls(box.trace()) == {"MPI_Init": 1, "MPI_Send": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}


@mpis.each()
def test_threads_in_mpi_at_once(box, mpi):
    mpi.record(box, 2, mpi.compile(box, "mpi_threads"))
    assert Counter(message[:4] for message in paired_messages(box.trace())) == {
        (rank, 1 - rank, thread, 4 * (thread + 1)): 500 for rank in (0, 1) for thread in range(12)}
    assert [row["threads"] for row in analysis(box)["ranks"]] == [13, 13]


@mpis.each()
def test_only_some_ranks_are_recorded(box, mpi):
    result = mpi.record(box, 3, mpi.compile(box, "mpi_calls"), options=["--ranks", "0,2"])
    assert result.stdout == "ok mpi_calls\n"
    box.trace()
    pairs = {(row["from"], row["to"]): row["messages"] for row in analysis(box)["mpi"]["pairs"]}
    assert pairs == {(0, 0): 1, (0, 1): 105, (0, 2): 4, (2, 0): 106, (2, 2): 1}


@mpis.each(mpis.OPEN_MPI)
def test_no_mpi_leaves_the_calls_alone(box, mpi):
    result = mpi.record(box, 2, mpi.compile(box, "mpi_exchange"), options=["--no-mpi"])
    assert result.stdout == "2\n" and not calls(box.trace())
    found = analysis(box)
    assert found["mpi"]["calls"] == []
    assert all(row["communication"] is None for row in found["ranks"])


def test_a_program_without_mpi_finds_none(box, record):
    assert record(box.compile("mpi_loader")).stdout == "ok mpi_loader\n"


@pytest.mark.parametrize("flags, is_noted", [((), False), (("-DPROFILING",), True)])
def test_stubs_and_unknown_mpis_run_untouched(box, record, flags, is_noted):
    result = record(box.compile("mpi_stubs", *flags))
    assert result.stdout == "ok mpi_stubs\n" and not calls(result.trace)
    assert ("MPI calls are not recorded" in result.stderr) == is_noted


@mpis.each(mpis.OPEN_MPI)
def test_folded_messages_equal_open_mpis_own_count(box, mpi):
    monitoring = {"OMPI_MCA_pml": "ob1,monitoring", "OMPI_MCA_pml_monitoring_enable": 2,
                  "OMPI_MCA_pml_monitoring_enable_output": 3,
                  "OMPI_MCA_pml_monitoring_filename": "counts"}
    mpi.record(box, 2, mpi.compile(box, "mpi_delays"), "tiny", 10, env=monitoring)
    counted = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs",
                         (box.folder / "counts.1.prof").read_text(), re.M)
    found = analysis(box)
    assert [tuple(str(row[key]) for key in ("from", "to", "bytes", "messages"))
            for row in found["mpi"]["pairs"]] == counted == [("1", "0", "3200000", "400000")]
    assert {row["name"]: (row["count"], row["bytes"]) for row in found["mpi"]["calls"]
            if row["bytes"]} == {"MPI_Send": (400000, 3200000), "MPI_Recv": (400000, 3200000)}
    assert {"MPI_Send", "MPI_Recv"} <= {row["name"] for row in found["folded"]}


@mpis.each(mpis.OPEN_MPI)
def test_folding_leaves_no_message_that_would_be_paired_wrongly(box, mpi):
    # The limit brings the first folded call forward.
    mpi.record(box, 2, mpi.compile(box, "mpi_delays"), "tiny", 2, options=["--max-size", "8M"])
    trace = box.trace()

    def numbers(kind):
        return [{key.name: value for key, value in event.attributes.items()}["sequence"]
                for _, event in mpi_events(trace, kind) if event.msg_tag == 0]
    assert 0 < len(paired_messages(trace, is_folded=True)) < 80000
    received = numbers(events.MpiRecv)
    assert numbers(events.MpiSend)[:len(received)] == received
    assert analysis(box)["mpi"]["messages"] == 80000


@mpis.each()
def test_a_polling_loop_does_not_flood_the_trace(box, mpi):
    mpi.record(box, 2, mpi.compile(box, "mpi_delays"), "polling")
    [tests] = [row["count"] for row in analysis(box)["mpi"]["calls"] if row["name"] == "MPI_Test"]
    trace = box.trace()
    assert calls(trace)["MPI_Test"] < min(tests / 2, 5000)
    assert len(paired_messages(trace)) == 20
