"""The Markdown of docs/performance.md."""

from collections import Counter

from collective_sweeps import collective_sweeps
from cuda_aware import HOST_DRIVEN, WITH_IPC, relay_step
from results import KIB, MIB, Figure, Results, number, size_text
from sweeps import (
    COLLECTIVE_TESTS,
    GRID_BLOCKS,
    ROUTES,
    SOLVER_CALLS,
    SWEEP_HEADINGS,
    Sweep,
    solver_call,
    sweeps,
)
from targets import CG_CUBES, CG_LAYOUTS, HEADINGS, SAMPLES, Target, cg_time, targets

NOT_MEASURED = "–"

LATENCIES = {
    "One GPU": "latency.one-gpu",
    "Direct": "latency.direct",
    "NVSHMEM block": "nvshmem",
    "Relay": "latency.relay",
    "Host-driven": "host-driven",
    "CPU and slot": "latency.cpu-slot",
    "CPU threads": "latency.cpu-threads",
    "CPU processes": "latency.cpu-processes",
    "Open MPI": "mpi",
}

LATENCY_SIZES = (8, 64, 512, 4 * KIB, 64 * KIB, MIB, 16 * MIB)

CUDA_AWARE_LATENCIES = {
    "Relay, `--dcgn-cuda-aware auto`": (relay_step("auto"), "ping-pong"),
    "Relay, `--dcgn-cuda-aware on`": (relay_step("on"), "ping-pong"),
    "Host-driven, host buffers": (HOST_DRIVEN, "ping-pong"),
    "Host-driven, device memory": (HOST_DRIVEN, "cuda-aware"),
    "MPI alone, while a kernel waits": (HOST_DRIVEN, "mpi-alone"),
    "Host-driven, device memory, with IPC": (f"{WITH_IPC}.host-driven", "cuda-aware"),
}

WINDOW_LATENCIES = {
    "`putSignal`, one GPU": ("windows.one-gpu", "put-signal"),
    "`putSignal`, direct": ("windows.direct", "put-signal"),
    "NVSHMEM's put with signal": ("nvshmem", "ping-pong"),
    "`putSignal`, relay": ("windows.relay", "put-signal"),
    "`get`, one GPU": ("windows.one-gpu", "get"),
    "`get`, direct": ("windows.direct", "get"),
    "`get`, relay": ("windows.relay", "get"),
}

# Each route of DCGN's is followed by its baselines.
BANDWIDTHS = {
    "One GPU": ("bandwidth.one-gpu", "forward"),
    "Bare copy on the GPU": ("floors", "d2d"),
    "Direct": ("bandwidth.direct", "forward"),
    "NVSHMEM, whole GPU": ("nvshmem", "whole-gpu"),
    "NVSHMEM block": ("nvshmem", "forward"),
    "Relay": ("bandwidth.relay", "forward"),
    "Open MPI, host to host": ("mpi", "forward"),
    "CPU to slot": ("bandwidth.cpu-slot", "forward"),
    "Bare copy to the GPU": ("floors", "h2d"),
    "Slot to CPU": ("bandwidth.cpu-slot", "backward"),
    "Bare copy to the host": ("floors", "d2h"),
}

COLLECTIVES = {
    "a block on each multiprocessor": "collectives.blocks",
    "4,224 warps": "collectives.warps",
    "two processes, direct": "collectives.direct",
    "two processes, NVSHMEM": "nvshmem",
    "two processes, Open MPI on the host": "mpi",
}

# 128 ranks, in four layouts.
LAYOUTS = {
    "One GPU": "every-collective.one-gpu",
    "With a CPU rank": "every-collective.cpu-rank",
    "Direct": "every-collective.direct",
    "Relay": "every-collective.relay",
}

UNEVEN_LAYOUTS = {
    "100 ranks, one GPU": "every-collective.hundred",
    "3 × 33, direct": "every-collective-three.direct",
    "Thirds, one GPU": "every-collective.thirds",
    "Thirds, direct": "every-collective-thirds.direct",
}

NONBLOCKING_LAYOUTS = {"One GPU": "nonblocking.one-gpu", "Direct": "nonblocking.direct"}

# The direct route has no ratio: it copies within one card, and its baseline goes through the host.
ROUTE_HEADINGS = ["DCGN, relay", "Relay's speed-up", "DCGN, direct: copies within one card"]

SWEEP_METHOD = """\
A sweep is judged at its worst point. Each point of a pattern is measured once, as the median of one pass of rounds, and
no pass is repeated or dropped. A point of a ping-pong has the best block size, on both sides. A halo, a shift, a rate or a collective is a mean.
Slots are 128 blocks of 128 threads unless the row says otherwise. The sketch and the bare baselines are always one process."""


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [headings, *rows]]
    lines.insert(1, "|" + "---|" * len(headings))
    return "\n".join(lines)


def value_text(figure: Figure | None) -> str:
    return number(figure.value) if figure else NOT_MEASURED


def target_table(results: Results) -> str:
    single, swept = targets(results), sweeps(results) + collective_sweeps(results)
    every: list[Target | Sweep] = [*single, *swept]
    counts = Counter(target.verdict().strip("*") for target in every if target.bound is not None)
    dmap = {True: ", with `dmap`", False: ", without `dmap`", None: ""}[results.has_dmap()]
    machine = f" on {'; '.join(results.machine)}" if results.machine else ""
    return (
        f"From one run of `scripts/bench`{machine}{dmap}.\n"
        f"Targets: {counts['met']} met, {counts['missed']} missed, {counts['not measured']} not measured.\n"
        "Times are medians, rates are means, and a sample has its fastest run. Of several ways the best counts, on both sides.\n\n"
        + table(HEADINGS, [target.cells() for target in single])
        + f"\n\n{SWEEP_METHOD}\n\n"
        + table(SWEEP_HEADINGS, [sweep.cells() for sweep in swept])
    )


def percentiles(results: Results, step: str, test: str, size: int) -> str:
    row = results.quickest(step, test, size)
    return f"{number(row['p50_us'])} / {number(row['p99_us'])}" if row else NOT_MEASURED


def latency_table(results: Results) -> str:
    rows = [
        [size_text(size), *(percentiles(results, step, "ping-pong", size) for step in LATENCIES.values())]
        for size in LATENCY_SIZES
    ]
    return "Microseconds one way, p50 / p99, in the way with the lowest p50.\n\n" + table(
        ["Size", *LATENCIES], rows
    )


def cuda_aware_table(results: Results) -> str:
    if not any(results.rows(*source) for source in CUDA_AWARE_LATENCIES.values()):
        return "Not measured: these steps need `scripts/bench --cuda-mpi PREFIX`."

    def cell(step: str, test: str, size: int) -> str:
        return value_text(results.latency(step, test, size))

    rows = [
        [name, *(cell(*source, size) for size in LATENCY_SIZES)]
        for name, source in CUDA_AWARE_LATENCIES.items()
    ]
    return "Median microseconds one way, from device memory to device memory.\n\n" + table(
        ["Program", *map(size_text, LATENCY_SIZES)], rows
    )


def bandwidth_table(results: Results) -> str:
    sizes = (64 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB)

    def cell(step: str, test: str, size: int) -> str:
        return value_text(results.bandwidth(step, test, size))

    rows = [[name, *(cell(*source, size) for size in sizes)] for name, source in BANDWIDTHS.items()]
    return "GB/s over all timed rounds, in the best way at each size.\n\n" + table(
        ["Route", *map(size_text, sizes)], rows
    )


def collective_table(results: Results) -> str:
    rows = [
        [name, percentiles(results, step, "barrier", 0), percentiles(results, step, "allreduce", 8)]
        for name, step in COLLECTIVES.items()
    ]
    rows.insert(-1, ["the same, by `nvshmem_sync_all`", percentiles(results, "nvshmem", "sync", 0), ""])
    return "Microseconds, p50 / p99, at the block size with the lowest p50.\n\n" + table(
        ["Ranks", "Barrier", "Sum of one double"], rows
    )


def collective_sizes_table(
    results: Results, intro: str, layouts: dict[str, str], tests: dict[str, str]
) -> str:
    sizes = (8, KIB, 16 * KIB)

    def cell(step: str, test: str) -> str:
        figures = [results.latency(step, test, size) for size in ((0,) if "barrier" in test else sizes)]
        return " / ".join(map(value_text, figures))

    rows = [[name, *(cell(step, test) for step in layouts.values())] for name, test in tests.items()]
    parts = " / ".join(map(size_text, sizes))
    return f"{intro}, for parts of {parts}.\n\n" + table(["Collective", *layouts], rows)


def every_collective_table(results: Results) -> str:
    tests = {"barrier": "barrier", **COLLECTIVE_TESTS}
    uneven = "The same on other numbers of ranks, and in three communicators at once that split the 128"
    return "\n\n".join(
        collective_sizes_table(results, intro, layouts, tests)
        for intro, layouts in [("Median microseconds on 128 ranks", LAYOUTS), (uneven, UNEVEN_LAYOUTS)]
    )


def nonblocking_collective_table(results: Results) -> str:
    names = ("broadcast", "reduce", "allReduce", "gather", "scatter", "allGather", "allToAll", "allToAllV")
    tests = {"ibarrier": "ibarrier"} | {f"i{name}": f"i{COLLECTIVE_TESTS[name]}" for name in names}
    intro = "The same for a nonblocking call that is waited for at once"
    return collective_sizes_table(results, intro, NONBLOCKING_LAYOUTS, tests)


def rate_table(results: Results) -> str:
    steps = {"132 blocks": "rate.blocks", "4,224 warps": "rate.warps", "2 × 528 warps, relay": "rate.relay"}
    ways = [(test, calls) for test in ("pairs", "exchange") for calls in ("nonblocking", "blocking")]
    ways.append(("all-to-one", "blocking"))

    def cell(step: str, test: str, calls: str) -> str:
        return value_text(results.message_rate(step, test, calls=calls))

    rows = [[name, *(cell(step, *way) for way in ways)] for name, step in steps.items()]
    return "Millions of 8-byte messages a second, over all timed rounds.\n\n" + table(
        ["Slots", *(", ".join(way) for way in ways)], rows
    )


def time_text(microseconds: float | None) -> str:
    return number(microseconds) if microseconds else NOT_MEASURED


def exchange_table(results: Results) -> str:
    sizes = (512, 2 * KIB, 8 * KIB)
    ways = [
        ("four buffers, by an exchange", "exchanges", "halo-2d", "", "round_us"),
        ("four buffers, by `irecv` and `isend`", "patterns", "halo-2d", "", "round_us"),
        ("six subarrays, by an exchange", "exchanges", "faces", "exchange", "mean_us"),
        ("six subarrays, by `irecv` and `isend`", "exchanges", "faces", "nonblocking", "mean_us"),
    ]

    def cell(step: str, test: str, variant: str, key: str) -> str:
        return " / ".join(time_text(results.of_variant(step, test, variant, key, size)) for size in sizes)

    rows = [[name, *(cell(f"{step}.{route}", *way) for route in ROUTES)] for name, step, *way in ways]
    rows.insert(
        0, ["four buffers, by bare stores", cell("exchanges.one-gpu", "halo-2d", "", "bare_us"), "", ""]
    )
    faces = " / ".join(map(size_text, sizes))
    return f"Mean microseconds for a round on 128 blocks, with faces of {faces}.\n\n" + table(
        ["Faces", *ROUTES.values()], rows
    )


def window_table(results: Results) -> str:
    sizes = [size for size in LATENCY_SIZES if size <= MIB]
    rows = [
        [name, *(value_text(results.latency(step, test, size)) for size in sizes)]
        for name, (step, test) in WINDOW_LATENCIES.items()
    ]
    return "Median microseconds at the best block size: a put one way, and a whole get.\n\n" + table(
        ["Call", *map(size_text, sizes)], rows
    )


def solver_call_table(results: Results) -> str:
    def cell(test: str, blocks: int) -> str:
        point = solver_call(results, test, blocks)
        return f"{time_text(point.time)} / {time_text(point.baseline)}"

    rows = [[f"{blocks} blocks", *(cell(test, blocks) for test in SOLVER_CALLS)] for blocks in GRID_BLOCKS]
    return "Median microseconds, of the call / of the bare barrier that ran right after it.\n\n" + table(
        ["Grid", *(f"`{call}`" for call in SOLVER_CALLS.values())], rows
    )


def milliseconds(results: Results, step: str) -> str:
    line = results.printed(step, r"rate: .* \(([0-9.]+) ms\)")
    return line[1] if line else NOT_MEASURED


def speed(ours: str, theirs: str) -> str:
    """From two times, as the programs printed them."""
    if NOT_MEASURED in (ours, theirs) or float(ours) == 0:
        return NOT_MEASURED
    return f"{float(theirs) / float(ours):.2f}×"


def sample_table(results: Results) -> str:
    rows = []
    for sample, name in SAMPLES.items():
        for step in (f"{sample}.{case}" for case in ("large", "medium", "comm")):
            twin, relay, direct = (
                milliseconds(results, f"{step}.{kind}") for kind in ("twin", "relay", "direct")
            )
            options = results.printed(f"{step}.twin", r"# \S+ \S+ (.+?) --runs (\d+)")
            way = results.printed(f"{step}.twin", r"way: (\S+)")
            if options and way:
                problem = [name, f"`{options[1]}`", options[2]]
                rows.append([*problem, f"{twin} (`{way[1]}`)", relay, speed(relay, twin), direct])
    headings = ["Sample", "Problem", "Fastest of", "Twin (its way)", *ROUTE_HEADINGS]
    return table(headings, rows) if rows else "Not measured."


def jacobi_table(results: Results) -> str:
    pattern = r"jacobi: (\d+) x .*\nrate: ([0-9.]+) us an iteration with MPI, ([0-9.]+) with DCGN"
    rows = []
    for case in ("small", "large"):
        runs = [results.printed(f"jacobi.{case}.{route}", pattern) for route in ("relay", "direct")]
        if passed := [run for run in runs if run]:
            plain = min((run[2] for run in passed), key=float)
            relay, direct = (run[3] if run else NOT_MEASURED for run in runs)
            rows.append([f"{int(passed[0][1]):,}²", plain, relay, speed(relay, plain), direct])
    return table(["Grid", "Plain MPI and CUDA", *ROUTE_HEADINGS], rows) if rows else "Not measured."


def cg_table(results: Results) -> str:
    rows = []
    for case, cube in CG_CUBES.items():
        twin = cg_time(results, f"{case}.twin")
        for layout, words in CG_LAYOUTS.items():
            relay, direct = (cg_time(results, f"{case}.{layout}.{route}") for route in ("relay", "direct"))
            if relay or direct:
                speedup = speed(str(relay.value), str(twin.value)) if relay and twin else NOT_MEASURED
                rows.append([cube, words, value_text(twin), value_text(relay), speedup, value_text(direct)])
    return table(["Cube", "DCGN's ranks", "Twin", *ROUTE_HEADINGS], rows) if rows else "Not measured."
