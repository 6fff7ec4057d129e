"""The project's targets, each beside the figures that decide it."""

from dataclasses import dataclass, replace

from cuda_aware import WITH_IPC, WITHOUT_IPC, best_twin_with_ipc, twin_rate
from results import KIB, MIB, Figure, Results, doubling, number, size_text

SAMPLES = {"cannon": "Cannon", "nbody": "N-body", "mandelbrot": "Mandelbrot"}
HEADINGS = ["Case", "DCGN", "Baseline", "Ratio", "Target", "Result", "What differs"]
CG_CUBES = {"small": "64³", "large": "256³"}
CG_LAYOUTS = {"blocks": "64 blocks a process", "grid": "one grid a process"}
PICTURE_ON_HOST = "the twin's picture stays on the host"


@dataclass(frozen=True)
class Target:
    """With a `baseline_name` the bound is on the ratio, and without one on the figure itself.

    With no bound it is only a comparison. `differs` says where the two sides' routes or resources are not the same.
    """

    case: str
    figure: Figure | None
    relation: str  # ≤ or ≥
    bound: float | None
    baseline_name: str = ""
    baseline: Figure | None = None
    unit: str = "×"
    as_speedup: bool = False
    differs: str = ""

    def measure(self) -> float | None:
        if self.figure is None or not self.baseline_name:
            return self.figure.value if self.figure else None
        if self.baseline is None or 0 in (self.baseline.value, self.figure.value):
            return None
        ratio = self.figure.value / self.baseline.value
        return 1 / ratio if self.as_speedup else ratio

    def verdict(self) -> str:
        measure = self.measure()
        if measure is None:
            return "not measured"
        if self.bound is None:
            return ""
        return (
            "met"
            if (measure <= self.bound if self.relation == "≤" else measure >= self.bound)
            else "**missed**"
        )

    def ratio_text(self, ratio: float) -> str:
        """With more digits where rounding would hide which side of the bound it is on."""
        return f"{ratio:.4f}" if ratio != self.bound and round(ratio, 2) == self.bound else number(ratio)

    def cells(self) -> list[str]:
        measure = self.measure()
        times = "× faster" if self.as_speedup else self.unit
        return [
            self.case,
            str(self.figure or ""),
            f"{self.baseline_name}: {self.baseline}" if self.baseline else self.baseline_name,
            self.ratio_text(measure) + times if measure is not None and self.baseline_name else "",
            "none" if self.bound is None else f"{self.relation} {self.bound:,g}{times}",
            self.verdict(),
            self.differs,
        ]


def worst_size(results: Results) -> Target:
    case = "two processes, direct, worst size up to 1 MiB"
    each = [
        Target(
            f"{case}: {size_text(size)}",
            results.latency("latency.direct", size=size),
            "≤",
            1.5,
            "NVSHMEM",
            results.latency("nvshmem", size=size),
        )
        for size in doubling(8, MIB)
    ]
    if any(target.measure() is None for target in each):
        return Target(case, None, "≤", 1.5, "NVSHMEM")
    return max(each, key=lambda target: target.measure() or 0)


def latencies(results: Results) -> list[Target]:
    time = results.latency
    near, direct, relay = time("latency.one-gpu"), time("latency.direct"), time("latency.relay")
    threads, processes = time("latency.cpu-threads"), time("latency.cpu-processes")
    nvshmem, signal, mpi = time("nvshmem"), time("nvshmem", "signal"), time("mpi")
    round_trip, bare_trip = time("latency.cpu-slot", legs=2), time("floors", "cpu-gpu", legs=2)
    one_gpu, two = "slot to slot, one GPU", "two processes"
    word_only = "the word is its own flag"
    return [
        Target(one_gpu, near, "≤", 0.75, "NVSHMEM", nvshmem, differs="NVSHMEM is two processes"),
        Target(one_gpu, near, "≤", None, "bare flag", time("floors", "flag"), differs=word_only),
        Target(f"{two}, direct", direct, "≤", 1, "NVSHMEM", nvshmem),
        Target(f"{two}, direct", direct, "≤", None, "NVSHMEM's signal alone", signal, differs=word_only),
        worst_size(results),
        Target(f"{two}, relay", relay, "≤", 1.3, "bare relay", time("floors", "relay"), differs=word_only),
        Target(
            f"{two}, relay",
            relay,
            "≥",
            3.5,
            "host-driven",
            time("host-driven"),
            as_speedup=True,
            differs="the baseline launches a kernel for each message",
        ),
        Target("CPU rank and slot, round trip", round_trip, "≤", 1.5, "bare", bare_trip, differs=word_only),
        Target(
            "CPU ranks, one process", threads, "≤", 0.7, "Open MPI", mpi, differs="Open MPI is two processes"
        ),
        Target(
            "CPU ranks, two processes",
            processes,
            "≤",
            2,
            "Open MPI",
            mpi,
            differs="DCGN calls MPI under MPI_THREAD_MULTIPLE",
        ),
    ]


def bandwidths(results: Results) -> list[Target]:
    rate, large, medium = results.bandwidth, 64 * MIB, 16 * MIB
    near, direct = (rate(f"bandwidth.{route}", "forward", large) for route in ("one-gpu", "direct"))
    relay, mpi = rate("bandwidth.relay", "forward", medium), rate("mpi", "forward", medium)
    down, up = (rate("bandwidth.cpu-slot", test, medium) for test in ("forward", "backward"))
    nvshmem = rate("nvshmem", "whole-gpu", large)
    overlaps = results.rows("bandwidth.relay", "overlap", size=medium)
    hidden = Figure(max(row["hidden_percent"] for row in overlaps), "%") if overlaps else None
    return [
        Target("slot to slot, one GPU, 64 MiB", near, "≥", 0.7, "bare copy", rate("floors", "d2d", large)),
        Target("two processes, direct, 64 MiB", direct, "≥", 0.7, "NVSHMEM on the whole GPU", nvshmem),
        Target(
            "relay, 16 MiB", relay, "≥", 0.85, "Open MPI", mpi, differs="Open MPI's buffers are on the host"
        ),
        Target("relay, 16 MiB, hidden behind computation", hidden, "≥", 80, unit=" %"),
        Target("CPU rank to slot, 16 MiB", down, "≥", 0.85, "bare copy", rate("floors", "h2d", medium)),
        Target("slot to CPU rank, 16 MiB", up, "≥", 0.85, "bare copy", rate("floors", "d2h", medium)),
    ]


def message_rates(results: Results) -> list[Target]:
    pairwise = ("pairs", "exchange")
    rate = results.message_rate
    return [
        Target(case, figure, "≥", bound, unit=" M/s")
        for case, figure, bound in [
            ("messages, pairwise on 132 blocks", rate("rate.blocks", *pairwise), 100),
            ("messages, pairwise on 4,224 warps", rate("rate.warps", *pairwise), 2000),
            ("messages, all to one of 132 blocks", rate("rate.blocks", "all-to-one"), 2.5),
            *(
                (f"{calls} messages through one comm thread", rate("rate.relay", *pairwise, calls=calls), 30)
                for calls in ("blocking", "nonblocking")
            ),
        ]
    ]


def nvshmem_barrier(results: Results) -> Figure | None:
    """DCGN's barrier completes no messages, so NVSHMEM's sync is as much its peer as NVSHMEM's barrier is."""
    each = [
        replace(figure, note=f"{test}, {figure.note}")
        for test in ("barrier", "sync")
        if (figure := results.latency("nvshmem", test, 0))
    ]
    return min(each, key=lambda figure: figure.value, default=None)


def collectives(results: Results) -> list[Target]:
    time, bare = results.latency, results.latency("floors", "barrier", 0)
    barrier, total = time("collectives.blocks", "barrier", 0), time("collectives.blocks", "allreduce")
    pair_barrier, pair_total = (
        time("collectives.direct", "barrier", 0),
        time("collectives.direct", "allreduce"),
    )
    warp_barrier, warp_total = time("collectives.warps", "barrier", 0), time("collectives.warps", "allreduce")
    blocks = "the baseline has a block on each multiprocessor"
    crowd, pair = "a block on each multiprocessor", "two processes, direct"
    return [
        Target(f"barrier, {crowd}", barrier, "≤", 1.5, "bare barrier", bare),
        Target(
            f"allReduce, {crowd}", total, "≤", 2, "bare barrier", bare, differs="the baseline sums nothing"
        ),
        Target("barrier, 4,224 warps", warp_barrier, "≤", 3, "bare barrier", bare, differs=blocks),
        Target("allReduce, 4,224 warps", warp_total, "≤", 4, "bare barrier", bare, differs=blocks),
        Target(f"barrier, {pair}", pair_barrier, "≤", 1, "NVSHMEM", nvshmem_barrier(results)),
        Target(f"allReduce, {pair}", pair_total, "≤", 1, "NVSHMEM", time("nvshmem", "allreduce")),
    ]


def relayed_rate(results: Results, step: str) -> Figure | None:
    relay, direct = results.sample_rate(f"{step}.relay"), results.sample_rate(f"{step}.direct")
    if relay is None or direct is None:
        return relay
    return replace(relay, note=f"{number(direct.value)} direct, by copies within one card")


def samples(results: Results) -> list[Target]:
    """On the relay, since a twin's data goes through the host and MPI too."""
    differs = {"mandelbrot": PICTURE_ON_HOST}
    return [
        Target(
            f"{name}, relay, {words}",
            relayed_rate(results, f"{sample}.{case}"),
            "≥",
            bound,
            "twin",
            results.sample_rate(f"{sample}.{case}.twin"),
            differs=differs.get(sample, ""),
        )
        for case, words, bound in [("large", "large", 1), ("comm", "where communication dominates", 2)]
        for sample, name in SAMPLES.items()
    ]


def samples_on_cuda_aware_mpi(results: Results) -> list[Target]:
    def target(sample: str, mpi: str, route: str, twin_name: str, twin: Figure | None) -> Target:
        rate = results.sample_rate(f"{mpi}.{sample}.large.{route}")
        on_host = sample == "mandelbrot" and twin is not None and not twin.note.startswith("device")
        case = f"{SAMPLES[sample]}, {route}, large, CUDA-aware MPI"
        return Target(case, rate, "≥", 1, twin_name, twin, differs=PICTURE_ON_HOST if on_host else "")

    def relayed(sample: str) -> list[Target]:
        auto = target(
            sample, WITHOUT_IPC, "relay", "twin without IPC", twin_rate(results, WITHOUT_IPC, sample)
        )
        forced = results.sample_rate(f"{WITHOUT_IPC}.{sample}.large.on")
        return [auto, replace(auto, case=f"{auto.case}, `--dcgn-cuda-aware on`", figure=forced, bound=None)]

    return [
        *(each for sample in SAMPLES for each in relayed(sample)),
        *(
            target(sample, WITH_IPC, "direct", "twin", best_twin_with_ipc(results, sample))
            for sample in SAMPLES
        ),
    ]


def cg_time(results: Results, step: str, note: str = "") -> Figure | None:
    figure = results.sample_rate(f"cg.{step}")
    return Figure(figure.value, "µs", note) if figure else None


def cg_targets(results: Results) -> list[Target]:
    def against_twin(case: str, route: str, bound: float) -> Target:
        each = [cg_time(results, f"{case}.{layout}.{route}", words) for layout, words in CG_LAYOUTS.items()]
        return Target(
            f"cg at {CG_CUBES[case]}, two processes, {route}",
            min(filter(None, each), key=lambda figure: figure.value, default=None),
            "≥",
            bound,
            "twin",
            cg_time(results, f"{case}.twin"),
            as_speedup=True,
            differs="the twin's faces go through the host" if route == "direct" else "",
        )

    return [
        Target(
            "cg at 64³ on 128 blocks",
            cg_time(results, "one-gpu"),
            "≤",
            1.5,
            "one cooperative kernel",
            cg_time(results, "cooperative"),
            differs="the baseline's blocks share one array, and move no halos",
        ),
        against_twin("small", "direct", 3),
        against_twin("small", "relay", 1.5),
        against_twin("large", "direct", 1),
        against_twin("large", "relay", 1),
    ]


def memory(results: Results, where: str, *keys: str) -> Target:
    """At the slot count that uses most of its allowance."""
    blank = Target(f"library memory, {where}", None, "≤", 1, "64 KiB a slot and 256 MiB")
    each = [
        replace(
            blank,
            figure=Figure(sum(row[key] for key in keys) / MIB, "MiB", f"{row['ranks']:,} slots"),
            baseline=Figure(256 + row["ranks"] * 64 * KIB / MIB, "MiB"),
        )
        for row in results.rows("footprint", "memory")
    ]
    return max(each, key=lambda target: target.measure() or 0, default=blank)


def costs(results: Results) -> list[Target]:
    def most(key: str, unit: str) -> Figure | None:
        row = max(results.rows("footprint", "registers"), key=lambda row: row[key], default=None)
        return Figure(row[key], unit, f"a {row['variant']}") if row else None

    return [
        Target("send and recv, registers", most("registers", "registers"), "≤", 64, unit=""),
        Target("send and recv, stack and spills", most("local_bytes", "B"), "≤", 0, unit=" B"),
        memory(results, "on the device", "device_bytes"),
        memory(results, "device and host", "device_bytes", "host_bytes"),
    ]


def targets(results: Results) -> list[Target]:
    groups = (
        latencies,
        bandwidths,
        message_rates,
        collectives,
        samples,
        samples_on_cuda_aware_mpi,
        cg_targets,
        costs,
    )
    return [target for group in groups for target in group(results)]
