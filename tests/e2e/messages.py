"""MPI's events in a trace, paired by their order alone, as Vampir and Scalasca pair them."""
from collections import defaultdict
from typing import NamedTuple

import otf2
from otf2 import events

# A tag from here up marks a message whose other side is not in the trace.
UNPAIRED = 2 ** 31


class Message(NamedTuple):
    sender: int
    receiver: int
    tag: int
    size: int
    communicator: str


def ranks_of_processes(trace):
    [locations] = [group.members for group in trace.definitions.groups
                   if (group.paradigm, group.group_type) == (otf2.Paradigm.MPI,
                                                             otf2.GroupType.COMM_LOCATIONS)]
    return {location.group._ref: rank for rank, location in enumerate(locations) if location}


def mpi_events(trace, *kinds):
    """Each with its rank, in the order of time."""
    ranks = ranks_of_processes(trace)
    found = [(ranks[thread.process._ref], event) for thread in trace.threads
             for event in thread.others if isinstance(event, kinds)]
    return sorted(found, key=lambda pair: pair[1].time)


def world_rank(ranks, own, communicator, peer):
    members = communicator.group.members
    return ranks[members[peer].group._ref] if members else own


def paired_messages(trace, is_folded=False):
    """Asserts that each send has a later receive of its size, except the last ones if folded."""
    ranks = ranks_of_processes(trace)
    sends, receives = defaultdict(list), defaultdict(list)
    for rank, event in mpi_events(trace, events.MpiSend, events.MpiIsend):
        peer = world_rank(ranks, rank, event.communicator, event.receiver)
        sends[rank, peer, event.msg_tag, event.communicator].append(event)
    for rank, event in mpi_events(trace, events.MpiRecv, events.MpiIrecv):
        peer = world_rank(ranks, rank, event.communicator, event.sender)
        receives[peer, rank, event.msg_tag, event.communicator].append(event)
    messages = []
    for key in sends.keys() | receives.keys():
        sender, receiver, tag, communicator = key
        if tag >= UNPAIRED:
            continue
        for send, receive in zip(sends[key], receives[key], strict=not is_folded):
            assert send.time < receive.time and send.msg_length == receive.msg_length
            messages.append(Message(sender, receiver, tag, send.msg_length, communicator.name))
    return messages
