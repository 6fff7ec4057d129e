"""What a job of 1,000 nodes would cost, from one node's figures, the library's structures and an assumed network."""

import math
from dataclasses import dataclass

from results import KIB, MIB, Results, Row, number, size_text
from tables import table

NODES = 1000
# Assumed, not measured: 200 Gbit/s in each direction, across a few switches.
NETWORK_US, NETWORK_GB_PER_S = 2, 25
# A comm thread has one batch for each process (src/transport/mpi_transport.cpp), which grows to this.
BATCH_BYTES = 72 * KIB
# At start-up, two trees of three ints and one more for each rank of the job (src/memory/communicator_table.hpp).
ROSTER_BYTES = 7 * 4
STEPS = math.ceil(math.log2(NODES))

INTRODUCTION = f"""\
**This is a model, not a measurement.** Each of {NODES:,} nodes has one process and one GPU. The costs on a node are this run's,
between two processes through shared memory. The network is assumed to add {NETWORK_US} µs to a message, to carry
{NETWORK_GB_PER_S} GB/s each way for each node, and never to be congested."""

MEMORY = """\
**Memory.** To what was measured on one node, the model adds the most that can grow with the job: the pool of unmatched messages
up to its limit, a full batch for every other process, and the table of all ranks that start-up builds and frees. MPI's own
memory is left out."""

HALO = """\
**A 3-D halo.** A GPU's slots form a cube, and those on its six sides exchange faces with other nodes. The comm thread handles
each face that leaves and each that arrives, one after another, while the network carries them. The slower of the two sets the time.
A face's cost comes from the message rate at 8 bytes, from the measured 3-D halo up to 16 KiB, and from the bandwidth beyond."""

ALL_REDUCE = f"""\
**An allReduce.** The 128 slots of each GPU reduce among themselves, as measured. The nodes then take {STEPS} steps of recursive
doubling, each of which is a message of the whole size through the relay and the network."""


def wire_us(size: float) -> float:
    return size / NETWORK_GB_PER_S / 1e3


def pool_bytes(structures: Row, ranks: int) -> float:
    messages = min(ranks * structures["unmatched_per_slot"], structures["most_unmatched"])
    return float(messages * structures["node_bytes"])


def memory_cells(measured: Row, structures: Row) -> list[str]:
    slots = measured["ranks"]
    device = measured["device_bytes"] + pool_bytes(structures, NODES * slots)
    host = measured["host_bytes"] + (NODES - 1) * BATCH_BYTES + NODES * slots * ROSTER_BYTES
    return [
        f"{slots:,}",
        f"{number(measured['device_bytes'] / MIB)} + {number(measured['host_bytes'] / MIB)}",
        f"{number(device / MIB)} + {number(host / MIB)}",
    ]


def memory(results: Results) -> str:
    structures = results.rows("footprint", "structures")
    rows = [memory_cells(row, structures[0]) for row in results.rows("footprint", "memory") if structures]
    return section(MEMORY, ["Slots a GPU", "Measured MiB, device + host", f"At {NODES:,} nodes"], rows)


@dataclass(frozen=True)
class Halo:
    side: int  # of a GPU's cube of slots
    size: int  # of a face
    face_us: float  # what a face that leaves or arrives costs the comm thread

    def cells(self) -> list[str]:
        faces = 6 * self.side**2
        thread, wire = 2 * faces * self.face_us, wire_us(faces * self.size)
        times = [self.face_us, thread, wire, max(thread, wire) + NETWORK_US]
        return [f"{self.side**3:,}", size_text(self.size), f"{faces:,}", *map(number, times)]


def halos(results: Results) -> list[Halo]:
    """Each size is modelled on about as many slots as its cost was measured on."""
    each = []
    if rate := results.message_rate("rate.relay", "pairs", "exchange", calls="nonblocking"):
        each.append(Halo(8, 8, 1 / rate.value))
    for size in (512, 4 * KIB, 16 * KIB):
        # Each process has two of the torus's four planes, so every slot has one neighbour in the other process.
        for row in results.rows("patterns.relay", "halo-3d", size=size):
            each.append(Halo(4, size, row["round_us"] / (2 * row["slots"])))
    for size in (64 * KIB, MIB, 16 * MIB):
        if bandwidth := results.bandwidth("bandwidth.relay", "forward", size):
            each.append(Halo(1, size, size / bandwidth.value / 1e3))
    return each


def halo(results: Results) -> str:
    headings = [
        "Slots a GPU",
        "Face",
        "Faces that leave a node",
        "µs a face",
        "Comm thread, µs",
        "Network, µs",
        "Halo, µs",
    ]
    return section(HALO, headings, [case.cells() for case in halos(results)])


def all_reduce(results: Results) -> str:
    rows = []
    for size in (8, KIB, 16 * KIB):
        local = results.latency("every-collective.one-gpu", "allreduce", size)
        relay = results.latency("latency.relay", size=size)
        if local and relay:
            network = NETWORK_US + wire_us(size)
            times = [local.value, relay.value, network, local.value + STEPS * (relay.value + network)]
            rows.append([size_text(size), *map(number, times)])
    headings = ["Size", "On the GPU, µs", "Relay, µs a step", "Network, µs a step", "allReduce, µs"]
    return section(ALL_REDUCE, headings, rows)


def section(text: str, headings: list[str], rows: list[list[str]]) -> str:
    return f"{text}\n\n{table(headings, rows) if rows else 'Not measured.'}"


def model(results: Results) -> str:
    return "\n\n".join([INTRODUCTION, halo(results), all_reduce(results), memory(results)])
