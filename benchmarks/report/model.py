"""What a job of 1,000 nodes would cost, from one node's figures and the library's structures."""

from results import KIB, MIB, Results, Row, number
from tables import table

NODES = 1000
NEIGHBOURS = 6
# A comm thread has one batch for each process (src/transport/mpi_transport.cpp), which grows to this.
BATCH_BYTES = 64 * KIB
# At start-up, two trees of three ints and one more for each rank of the job (src/memory/communicator_table.hpp).
ROSTER_BYTES = 7 * 4

INTRODUCTION = f"""\
**This is a model, not a measurement.** Each of {NODES:,} nodes has one process and one GPU. To the memory measured on
one node it adds what grows with the job: the pool of unmatched messages up to its limit, a full batch for every
other process, and the table of all ranks that start-up builds and frees. MPI's own memory is left out."""


def pool_bytes(structures: Row, ranks: int) -> float:
    messages = min(ranks * structures["unmatched_per_slot"], structures["most_unmatched"])
    return float(messages * structures["node_bytes"])


def memory_cells(measured: Row, structures: Row) -> list[str]:
    slots = measured["ranks"]
    device = measured["device_bytes"] + pool_bytes(structures, NODES * slots) - pool_bytes(structures, slots)
    host = measured["host_bytes"] + (NODES - 1) * BATCH_BYTES + NODES * slots * ROSTER_BYTES
    return [
        f"{slots:,}",
        f"{number(measured['device_bytes'] / MIB)} + {number(measured['host_bytes'] / MIB)}",
        f"{number(device / MIB)} + {number(host / MIB)}",
        number((device + host) / slots / KIB),
    ]


def ceiling_cells(slots: int, per_second: float) -> list[str]:
    """A comm thread handles each message that leaves its node, and each that arrives."""
    return [
        f"{slots:,}",
        number(per_second / (2 * slots)),
        number(2 * slots * NEIGHBOURS / per_second * 1e6),
        number(2 * slots * slots * (NODES - 1) / per_second * 1e3),
    ]


def model(results: Results) -> str:
    measured, structures = results.rows("footprint", "memory"), results.rows("footprint", "structures")
    rate = results.message_rate("rate.relay", "pairs", "exchange")
    if not measured or not structures or rate is None:
        return "Not measured: the model needs the steps `footprint` and `rate.relay`."
    memory = table(
        ["Slots a GPU", "Measured MiB, device + host", f"At {NODES:,} nodes", "KiB a rank"],
        [memory_cells(row, structures[0]) for row in measured],
    )
    ceiling = table(
        [
            "Slots a GPU",
            "Exchanges a second for each slot",
            f"One with each of {NEIGHBOURS} neighbours, µs",
            "One with every rank, ms",
        ],
        [ceiling_cells(row["ranks"], rate.value * 1e6) for row in measured],
    )
    return (
        f"{INTRODUCTION}\n\n{memory}\n\n"
        f"One comm thread was measured at {number(rate.value)} million small messages a second, in its best pattern, "
        "to one other process through shared memory.\nA network, or batches spread over many processes, can only lower that. "
        f"For exchanges of 8 bytes with other nodes, it allows at best:\n\n{ceiling}"
    )
