"""The targets that must hold at every point of a sweep, and are therefore judged at the worst."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from cuda_aware import HOST_DRIVEN, best_host_driven, relay_step
from results import KIB, MIB, Figure, Results, Row, doubling, number, size_text
from targets import Target

SWEEP_HEADINGS = ["Sweep", "Worst point", "DCGN", "Baseline", "Worst ratio", "Target", "Result", "Best ratio"]

PATTERNS = {
    "halo-2d": "2-D halo",
    "halo-3d": "3-D halo",
    "shifts": "shifts",
    "round-trip": "blocking round trip",
    "posted-round-trip": "posted round trip",
    "out-of-order": "out of order",
    "master-workers": "master and workers",
}
COLLECTIVE_TESTS = {
    "broadcast": "bcast",
    "reduce": "reduce",
    "allReduce": "allreduce",
    "scan": "scan",
    "reduceScatter": "reduce-scatter",
    "gather": "gather",
    "scatter": "scatter",
    "allGather": "allgather",
    "allToAll": "alltoall",
    "allToAllV": "alltoallv",
}
PATTERN_NAMES = PATTERNS | {"barrier": "barrier"} | {test: call for call, test in COLLECTIVE_TESTS.items()}
ONE_GPU, DIRECT, RELAY = "patterns.one-gpu", "patterns.direct", "patterns.relay"
WARPS, GRIDS, CPU_RANKS = "patterns.warps", "patterns.grids", "patterns.cpu-threads"
PLACES = {
    ONE_GPU: "one GPU",
    DIRECT: "two processes, direct",
    RELAY: "two processes, relay",
    WARPS: "warps",
    GRIDS: "grids",
    CPU_RANKS: "CPU ranks",
}
ROUTES = {"one-gpu": "One GPU", "direct": "Direct", "relay": "Relay"}
GRID_BLOCKS = (128, 132)
SOLVER_CALLS = {"sync": "sync()", "combine": "combine", "allreduce": "allReduce"}


@dataclass(frozen=True)
class Point:
    """Two times, of which the baseline may be missing."""

    where: str
    time: float
    baseline: float | None


@dataclass(frozen=True)
class Sweep:
    """It counts as measured only if every point has both of its times."""

    case: str
    bound: float | None
    baseline_name: str
    points: list[Point]

    def ranked(self) -> list[Target]:
        """From the best point to the worst."""
        blank = Target("", None, "≤", self.bound, self.baseline_name)
        each = [
            replace(
                blank,
                case=point.where,
                figure=Figure(point.time, "µs"),
                baseline=Figure(point.baseline, "µs") if point.baseline else None,
            )
            for point in self.points
        ]
        if not each or any(target.measure() is None for target in each):
            return [blank]
        return sorted(each, key=lambda target: target.measure() or 0)

    def verdict(self) -> str:
        return self.ranked()[-1].verdict()

    def cells(self) -> list[str]:
        ranked = self.ranked()
        best, ratio = ranked[0], ranked[0].measure()
        return [self.case, *ranked[-1].cells()[:-1], f"{number(ratio)}× ({best.case})" if ratio else ""]


def where(row: Row) -> str:
    return f"{PATTERN_NAMES[row['test']]}, {size_text(row['bytes'])}"


def beside(
    results: Results, rows: Iterable[Row], step: str, key: str, own_key: str = "round_us"
) -> list[Point]:
    """Each row against the figure that a step has for the same pattern and size."""

    def baseline(row: Row) -> float | None:
        others = results.rows(step, row["test"], size=row["bytes"])
        return min((other[key] for other in others if key in other), default=None)

    return [Point(where(row), row[own_key], baseline(row)) for row in rows]


def against_baselines(results: Results) -> list[Sweep]:
    """The sketch and the bare stores run in one process, and stand for the other routes too."""

    def sketched(case: str, step: str, rows: list[Row], bound: float | None) -> Sweep:
        return Sweep(f"{case}, {PLACES[step]}", bound, "sketch", beside(results, rows, ONE_GPU, "sketch_us"))

    bounded = ("halo-2d", "halo-3d", "shifts", "posted-round-trip")
    sweeps = []
    for step, bound in [(ONE_GPU, 1.5), (DIRECT, 2)]:
        named = [row for size in (512, 8 * KIB) for row in results.rows(step, "halo-2d", size=size)]
        sweeps.append(sketched("2-D halo of 512 B and 8 KiB", step, named, bound))
        sweeps += [sketched(PATTERNS[test], step, results.rows(step, test), bound) for test in bounded]
        sweeps.append(sketched("out of order", step, results.rows(step, "out-of-order"), None))
    case = "halos, shifts and posted round trip"
    bare = beside(results, results.rows(ONE_GPU, *bounded), ONE_GPU, "bare_us")
    mpi = beside(results, results.rows(CPU_RANKS, *PATTERNS), "patterns.mpi", "round_us")
    return [
        *sweeps,
        sketched("2-D halo of 512 B", RELAY, results.rows(RELAY, "halo-2d", size=512), 4),
        sketched(case, RELAY, results.rows(RELAY, *bounded), None),
        Sweep(f"{case}, one GPU", None, "bare stores", bare),
        Sweep("every pattern, CPU ranks", None, "Open MPI", mpi),
    ]


def ping_pongs(
    results: Results,
    step: str,
    sizes: list[int],
    baseline: Callable[[int], Figure | None],
    test: str = "ping-pong",
) -> list[Point]:
    def point(size: int) -> Point:
        ours, theirs = results.latency(step, test, size), baseline(size)
        return Point(size_text(size), ours.value if ours else 0, theirs.value if theirs else None)

    return [point(size) for size in sizes]


def ping_pong_case(sizes: list[int], place: str) -> str:
    joint = "and" if len(sizes) == 2 else "to"
    return f"ping-pong of {size_text(sizes[0])} {joint} {size_text(sizes[-1])}, {place}"


def against_nvshmem(results: Results) -> list[Sweep]:
    nvshmem = partial(results.latency, "nvshmem", "ping-pong")
    return [
        Sweep(
            ping_pong_case(sizes, PLACES[DIRECT]),
            bound,
            "NVSHMEM",
            ping_pongs(results, "latency.direct", sizes, nvshmem),
        )
        for sizes, bound in [(doubling(64, 4 * KIB), 1.1), (doubling(8 * KIB, MIB), 1.3)]
    ]


def against_host_driven(results: Results) -> list[Sweep]:
    """Both sides of a row run on the same MPI. Only the default of --dcgn-cuda-aware is judged."""

    def sweep(
        step: str,
        place: str,
        sizes: list[int],
        bound: float | None,
        name: str,
        baseline: Callable[[int], Figure | None],
    ) -> Sweep:
        return Sweep(ping_pong_case(sizes, place), bound, name, ping_pongs(results, step, sizes, baseline))

    small, every, large = doubling(8, 4 * KIB), doubling(8, 16 * MIB), [MIB, 16 * MIB]
    plain = partial(results.latency, "host-driven", "ping-pong")
    best, alone = partial(best_host_driven, results), partial(results.latency, HOST_DRIVEN, "mpi-alone")
    auto, on, aware = relay_step("auto"), relay_step("on"), "relay, CUDA-aware MPI"
    forced = f"{aware}, `--dcgn-cuda-aware on`"
    return [
        sweep("latency.relay", PLACES[RELAY], small, 0.5, "host-driven", plain),
        sweep("latency.relay", PLACES[RELAY], every, 1, "host-driven", plain),
        sweep(auto, aware, small, 0.5, "host-driven without IPC", best),
        sweep(auto, aware, every, 1, "host-driven without IPC", best),
        sweep(on, forced, every, None, "host-driven without IPC", best),
        sweep(auto, aware, large, 1.2, "MPI alone without IPC", alone),
        sweep(on, forced, large, None, "MPI alone without IPC", alone),
    ]


def against_bare_relay(results: Results) -> list[Sweep]:
    """The bare relay passes one word one way, whatever it is compared with."""
    bare, sizes = results.latency("floors", "relay"), doubling(64, 512)
    pings = ping_pongs(results, "latency.relay", sizes, lambda _: bare)
    return [Sweep(ping_pong_case(sizes, PLACES[RELAY]), 1.8, "bare relay", pings)]


def nonblocking(results: Results) -> list[Sweep]:
    def latency(step: str) -> list[Point]:
        return beside(results, results.rows(step, "posted-round-trip"), step, "blocking_us")

    def thousand(step: str, test: str, calls: str) -> float | None:
        """The time that all ranks together take for a thousand messages."""
        rows = [row for row in results.rows(step, test, size=8) if row["variant"] == calls]
        return min((1e9 / row["messages_per_s"] for row in rows), default=None)

    def rate(step: str) -> list[Point]:
        return [
            Point(
                f"{test}, 1,000 messages",
                thousand(step, test, "nonblocking") or 0,
                thousand(step, test, "blocking"),
            )
            for test in ("pairs", "exchange")
        ]

    return [
        *(
            Sweep(f"nonblocking latency, {PLACES[step]}", 1.25, "blocking", latency(step))
            for step in (ONE_GPU, DIRECT)
        ),
        Sweep("nonblocking message rate, 132 blocks", 1.25, "blocking", rate("rate.blocks")),
        Sweep("nonblocking message rate, 4,224 warps", None, "blocking", rate("rate.warps")),
    ]


def disturbances(results: Results) -> list[Sweep]:
    sweeps = [
        Sweep(
            f"{words}, {PLACES[step]}",
            1.25 if step in (ONE_GPU, DIRECT) else None,
            "without",
            [Point(where(row), row.get(key, 0), row["round_us"]) for row in results.rows(step, *PATTERNS)],
        )
        for step in (ONE_GPU, DIRECT, CPU_RANKS)
        for key, words in [("pending_us", "a receive pending"), ("unexpected_us", "an unexpected message")]
    ]
    idle = beside(results, results.rows("patterns.idle-cpu-rank", *PATTERNS), ONE_GPU, "round_us")
    return [*sweeps, Sweep("an idle CPU rank in the job, one GPU", 1.25, "without", idle)]


def requests(results: Results) -> list[Sweep]:
    """A large request takes the master longer to copy than a barrier takes, so the target is for 8 bytes."""

    def points(step: str, size: int | None) -> list[Point]:
        return beside(results, results.rows(step, "master-workers", size=size), ONE_GPU, "barrier_us")

    return [
        Sweep(f"the master's time for {words}, {PLACES[step]}", limit, "bare barrier", points(step, size))
        for step, bound in [(ONE_GPU, 1), (DIRECT, 1.3)]
        for words, size, limit in [("a request of 8 B", 8, bound), ("a request", None, None)]
    ]


def grid_calls(results: Results) -> list[Sweep]:
    points = [Point(row["variant"], row["round_us"], row["sync_us"]) for row in results.rows(GRIDS, "calls")]
    return [Sweep("a GridComm's calls", 1.5, "sync()", points)]


def doubled(times: dict[tuple[str, int], float], most: int = MIB) -> list[Point]:
    """Each time, by name and size, against that of half the size."""
    return [
        Point(f"{name}, {size_text(size)} to {size_text(2 * size)}", times[name, 2 * size], time)
        for (name, size), time in times.items()
        if (name, 2 * size) in times and 2 * size <= most
    ]


def doublings(results: Results) -> list[Sweep]:
    """The ping-pong of the same route carries the patterns' sizes on to 1 MiB."""

    def points(step: str, most: int) -> list[Point]:
        times = {
            (PATTERNS[row["test"]], row["bytes"]): row["round_us"] for row in results.rows(step, *PATTERNS)
        }
        latency = step.replace("patterns.", "latency.")
        for size in results.sizes(latency, "ping-pong") if times else []:
            if figure := results.latency(latency, size=size):
                times["ping-pong", size] = figure.value
        return doubled(times, most)

    return [
        Sweep(
            f"doubling {words}, {place}",
            bound if step in (ONE_GPU, DIRECT) else None,
            "before",
            points(step, most),
        )
        for step, place in PLACES.items()
        for words, most, bound in [("a size", MIB, 2.1), ("a size up to 4 KiB", 4 * KIB, 1.3)]
        if most == MIB or step in (ONE_GPU, DIRECT)
    ]


def other_slots(results: Results) -> list[Sweep]:
    points = beside(results, results.rows(WARPS, *PATTERNS), ONE_GPU, "round_us")
    return [Sweep("every pattern, warps", None, "blocks", points)]


def exchanges(results: Results) -> list[Sweep]:
    """The bare stores run in one process, and stand for the other routes too."""
    near, case = "exchanges.one-gpu", "exchange of four faces"

    def over_bare(case: str, step: str, size: int | None, bound: float | None) -> Sweep:
        points = beside(results, results.rows(step, "halo-2d", size=size), near, "bare_us")
        return Sweep(case, bound, "bare stores", points)

    backlogs = [
        Point(f"{where(row)}, {key.removesuffix('_us')}", row.get(key, 0), row["round_us"])
        for row in results.rows(near, "halo-2d")
        for key in ("pending_us", "unexpected_us")
    ]
    return [
        *(
            over_bare(f"{case} of {size_text(size)}, one GPU", near, size, bound)
            for size, bound in [(512, 2), (8 * KIB, 1.5)]
        ),
        *(
            over_bare(f"{case}, {PLACES[f'patterns.{route}']}", f"exchanges.{route}", None, None)
            for route in ROUTES
        ),
        Sweep(f"{case} with a backlog, one GPU", None, "without", backlogs),
    ]


def signalled_puts(results: Results) -> list[Sweep]:
    sizes, nvshmem = doubling(8, MIB), partial(results.latency, "nvshmem", "ping-pong")
    points = ping_pongs(results, "windows.direct", sizes, nvshmem, "put-signal")
    return [Sweep(f"putSignal {ping_pong_case(sizes, PLACES[DIRECT])}", 1, "NVSHMEM", points)]


def solver_call(results: Results, test: str, blocks: int) -> Point:
    ours, bare = (
        results.of_variant(f"grid-of-{blocks}", test, variant, "p50_us") for variant in ("", "bare barrier")
    )
    return Point(f"{SOLVER_CALLS[test]}, {blocks} blocks", ours or 0, bare)


def solver_calls(results: Results) -> list[Sweep]:
    return [
        Sweep(
            f"a GridComm's {words}, one slot",
            bound,
            "bare barrier",
            [solver_call(results, test, blocks) for test in tests for blocks in GRID_BLOCKS],
        )
        for words, tests, bound in [
            ("sync()", ["sync"], 1.2),
            ("combine and allReduce of a double", ["combine", "allreduce"], 2.5),
        ]
    ]


def sweeps(results: Results) -> list[Sweep]:
    groups = (
        against_baselines,
        other_slots,
        against_nvshmem,
        against_host_driven,
        against_bare_relay,
        nonblocking,
        disturbances,
        requests,
        grid_calls,
        doublings,
        exchanges,
        signalled_puts,
        solver_calls,
    )
    return [sweep for group in groups for sweep in group(results)]
