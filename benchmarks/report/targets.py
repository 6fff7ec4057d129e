"""The project's targets, each beside the figures that decide it."""

from dataclasses import dataclass, replace

from results import KIB, MIB, Figure, Results, number, size_text

SAMPLES = {"cannon": "Cannon", "nbody": "N-body", "mandelbrot": "Mandelbrot"}
HEADINGS = ["Case", "DCGN", "Baseline", "Ratio", "Target", "Result"]


@dataclass(frozen=True)
class Target:
    """With a `baseline_name` the bound is on the ratio, and without one on the figure itself."""

    case: str
    figure: Figure | None
    relation: str  # ≤ or ≥
    bound: float
    baseline_name: str = ""
    baseline: Figure | None = None
    unit: str = "×"
    as_speedup: bool = False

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
            f"{self.relation} {self.bound:,g}{times}",
            self.verdict(),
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
        for size in (8 << shift for shift in range(18))
    ]
    if any(target.measure() is None for target in each):
        return Target(case, None, "≤", 1.5, "NVSHMEM")
    return max(each, key=lambda target: target.measure() or 0)


def latencies(results: Results) -> list[Target]:
    time = results.latency
    nvshmem, mpi, relay = time("nvshmem"), time("mpi"), time("latency.relay")
    round_trip, bare_trip = time("latency.cpu-slot", legs=2), time("floors", "cpu-gpu", legs=2)
    return [
        Target("slot to slot, one GPU", time("latency.one-gpu"), "≤", 0.75, "NVSHMEM", nvshmem),
        Target("two processes, direct", time("latency.direct"), "≤", 1, "NVSHMEM", nvshmem),
        worst_size(results),
        Target("two processes, relay", relay, "≤", 1.7, "bare relay", time("floors", "relay")),
        Target("two processes, relay", relay, "≥", 3.5, "host-driven", time("host-driven"), as_speedup=True),
        Target("CPU rank and slot, round trip", round_trip, "≤", 1.7, "bare", bare_trip),
        Target("CPU ranks, one process", time("latency.cpu-threads"), "≤", 0.7, "Open MPI", mpi),
        Target("CPU ranks, two processes", time("latency.cpu-processes"), "≤", 2.5, "Open MPI", mpi),
    ]


def bandwidths(results: Results) -> list[Target]:
    rate, large, medium = results.bandwidth, 64 * MIB, 16 * MIB
    near, relay = rate("bandwidth.one-gpu", "forward", large), rate("bandwidth.relay", "forward", medium)
    down, up = (rate("bandwidth.cpu-slot", test, medium) for test in ("forward", "backward"))
    overlaps = results.rows("bandwidth.relay", "overlap", size=medium)
    hidden = Figure(max(row["hidden_percent"] for row in overlaps), "%") if overlaps else None
    return [
        Target("slot to slot, 64 MiB", near, "≥", 10, "an NVSHMEM block", rate("nvshmem", "forward", large)),
        Target("slot to slot, 64 MiB", near, "≥", 0.7, "cudaMemcpy", rate("floors", "d2d", large)),
        Target("relay, 16 MiB", relay, "≥", 0.85, "Open MPI", rate("mpi", "forward", medium)),
        Target("relay, 16 MiB, hidden behind computation", hidden, "≥", 80, unit=" %"),
        Target("CPU rank to slot, 16 MiB", down, "≥", 0.85, "cudaMemcpy", rate("floors", "h2d", medium)),
        Target("slot to CPU rank, 16 MiB", up, "≥", 0.85, "cudaMemcpy", rate("floors", "d2h", medium)),
    ]


def message_rates(results: Results) -> list[Target]:
    pairwise = ("pairs", "exchange")
    return [
        Target(case, results.message_rate(step, *tests), "≥", bound, unit=" M/s")
        for case, step, tests, bound in [
            ("messages, pairwise on 132 blocks", "rate.blocks", pairwise, 100),
            ("messages, pairwise on 4,224 warps", "rate.warps", pairwise, 2000),
            ("messages, all to one of 132 blocks", "rate.blocks", ("all-to-one",), 2.5),
            ("messages through one comm thread", "rate.relay", pairwise, 10),
        ]
    ]


def collectives(results: Results) -> list[Target]:
    time, bare = results.latency, results.latency("floors", "barrier", 0)
    crowd, pair = [], []
    for name, test, size, bound in [("barrier", "barrier", 0, 1.5), ("allReduce", "allreduce", 8, 2)]:
        blocks, direct = time("collectives.blocks", test, size), time("collectives.direct", test, size)
        crowd.append(
            Target(f"{name}, a block on each multiprocessor", blocks, "≤", bound, "bare barrier", bare)
        )
        pair.append(
            Target(f"{name}, two processes, direct", direct, "≤", 1, "NVSHMEM", time("nvshmem", test, size))
        )
    return crowd + pair


def samples(results: Results) -> list[Target]:
    return [
        Target(
            f"{name}, {words}",
            results.sample_rate(f"{sample}.{case}"),
            "≥",
            bound,
            "twin",
            results.sample_rate(f"{sample}.{case}.twin"),
        )
        for case, words, bound in [("large", "large", 1), ("comm", "where communication dominates", 2)]
        for sample, name in SAMPLES.items()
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
    groups = (latencies, bandwidths, message_rates, collectives, samples, costs)
    return [target for group in groups for target in group(results)]
