"""The sweeps of the collectives.

Their times are means. Where only the root waits, a rank's median round is none of its own turns.
"""

from results import Results, Row
from sweeps import COLLECTIVE_TESTS, PATTERN_NAMES, PLACES, ROUTES, Point, Sweep, beside, doubled, where

PROCESS_COUNTS = (2, 4, 8)
MOST_SMALL_BYTES = 64
TESTS = ("barrier", *COLLECTIVE_TESTS.values())


def place_of(route: str) -> str:
    return PLACES[f"patterns.{route}"]


def small_rows(results: Results, step: str) -> list[Row]:
    return [row for row in results.rows(step, *TESTS) if row["bytes"] <= MOST_SMALL_BYTES]


def means(results: Results, rows: list[Row], baseline: str) -> list[Point]:
    return beside(results, rows, baseline, "mean_us", "mean_us")


def paired(results: Results, step: str, baseline: str) -> list[Point]:
    return means(results, results.rows(step, *TESTS), baseline)


def against_baselines(results: Results) -> list[Sweep]:
    on_cpus = paired(results, "every-collective.cpu-threads", "every-collective.mpi")
    return [
        Sweep("collectives of 8 B to 1 MiB, four CPU ranks of one process", 1, "Open MPI", on_cpus),
        *(
            Sweep(
                f"four collectives of 8 B to 1 MiB, {count} processes of one 512-thread block, direct",
                1,
                "NVSHMEM",
                paired(results, f"collectives-of-{count}.direct", f"collectives-of-{count}.nvshmem"),
            )
            for count in PROCESS_COUNTS
        ),
    ]


def over_bare_relay(results: Results) -> Sweep:
    bare = results.latency("floors", "relay")
    points = [
        Point(where(row), row["mean_us"], bare.value if bare else None)
        for row in small_rows(results, "every-collective.relay")
    ]
    case = f"barrier and collectives of up to {MOST_SMALL_BYTES} B, {place_of('relay')}"
    return Sweep(case, 4, "bare relay", points)


def with_receive_pending(results: Results) -> Sweep:
    points = paired(results, "every-collective.pending", "every-collective.thirds")
    return Sweep("collectives with a receive pending, one GPU", 1.25, "without", points)


def with_cpu_rank(results: Results) -> Sweep:
    trip = results.latency("floors", "cpu-gpu", legs=2)
    small = small_rows(results, "every-collective.cpu-rank")
    points = [
        Point(point.where, point.time, point.baseline + 1.5 * trip.value if point.baseline and trip else None)
        for point in means(results, small, "every-collective.one-gpu")
    ]
    case = f"collectives of up to {MOST_SMALL_BYTES} B with a CPU rank, one GPU"
    return Sweep(case, 1, "without, plus 1.5 bare round trips", points)


def nonblocking(results: Results, route: str) -> Sweep:
    step = f"nonblocking.{route}"
    as_blocking = [row | {"test": test} for test in TESTS for row in results.rows(step, f"i{test}")]
    points = [
        Point(f"i{point.where}", point.time, point.baseline)
        for point in means(results, as_blocking, f"every-collective.{route}")
    ]
    return Sweep(f"nonblocking collectives, waited for at once, {place_of(route)}", 1.25, "blocking", points)


def doubled_size(results: Results, route: str) -> Sweep:
    rows = results.rows(f"every-collective.{route}", *COLLECTIVE_TESTS.values())
    times = {(PATTERN_NAMES[row["test"]], row["bytes"]): row["mean_us"] for row in rows}
    return Sweep(f"doubling a collective's size, {place_of(route)}", 2.2, "before", doubled(times))


def doubled_processes(results: Results) -> Sweep:
    points = [
        Point(f"{point.where}, {count} to {2 * count}", point.time, point.baseline)
        for count in PROCESS_COUNTS[:-1]
        for point in paired(results, f"collectives-of-{2 * count}.direct", f"collectives-of-{count}.direct")
    ]
    return Sweep("doubling a collective's processes, direct", 2.2, "before", points)


def collective_sweeps(results: Results) -> list[Sweep]:
    return [
        *against_baselines(results),
        over_bare_relay(results),
        with_receive_pending(results),
        with_cpu_rank(results),
        *(nonblocking(results, route) for route in ("one-gpu", "direct")),
        *(doubled_size(results, route) for route in ROUTES),
        doubled_processes(results),
    ]
