#!/usr/bin/env python3
"""Tests scripts/bench and benchmarks/report. The figures here are made up.

Usage: check_report.py Table|Sweeps|Docs|Script    Script needs BENCH_BIN, the folder of the programs
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
NOW, EARLIER = "2030-01-02T00:00:00.000Z", "2030-01-01T00:00:00.000Z"
MIB = 1 << 20
EVERY_SIZE = [8 << shift for shift in range(22)]

Row = dict[str, Any]


def row(test: str, **figures: float | str) -> Row:
    return {"test": test, "variant": "", "threads": 0, **figures}


def ping(microseconds: float, size: int = 8, test: str = "ping-pong", threads: int = 0) -> Row:
    times = dict.fromkeys(["p50_us", "round_us", "mean_us"], microseconds)
    return row(test, bytes=size, **times, p99_us=2 * microseconds, threads=threads)


def stream(test: str, gigabytes: float, variant: str = "") -> Row:
    return row(test, bytes=64 * MIB, mb_per_s=gigabytes * 1e3, variant=variant)


def lines_of(table: str, case: str) -> list[list[str]]:
    """The cells that follow the case: DCGN, baseline, ratio, target, result and what differs."""
    return [line[2:-2].split(" | ")[1:] for line in table.splitlines() if line.startswith(f"| {case} |")]


class WithFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def store(self, step: str, *rows: Row, run: str = NOW, output: str = "# passed", **job: bool) -> None:
        (self.folder / f"{step}.log").write_text(f"# {run} program --size 9 --runs 2\n{output}\n")
        if rows:
            (self.folder / f"{step}.json").write_text(json.dumps({"job": job, "results": rows}))

    def store_cg(self, step: str, microseconds: float) -> None:
        self.store(f"cg.{step}", output=f"rate: {microseconds:.2f} us an iteration (9.000 ms)\n# passed")

    def store_grid(self, blocks: int, **times: float) -> None:
        """The bare barrier takes 2 µs."""
        ours = [row(test, p50_us=time) for test, time in times.items()]
        self.store(
            f"grid-of-{blocks}", *ours, *(row(test, variant="bare barrier", p50_us=2) for test in times)
        )

    def call(self, *command: str | Path, status: int = 0) -> str:
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def report(self, *options: str | Path, status: int = 0) -> str:
        program = ROOT / "benchmarks/report/main.py"
        return self.call(sys.executable, "-B", program, self.folder, *options, status=status)

    def cells(self, case: str, index: int = 0) -> list[str]:
        return lines_of(self.report(), case)[index][:5]


class Table(WithFolder):
    def test_nothing_is_met_without_figures(self) -> None:
        self.assertIn("0 met, 0 missed, 98 not measured", self.report())

    def test_a_ratio_is_against_the_best_baseline(self) -> None:
        self.store("mpi.bound", ping(0.5))
        self.store("mpi.unbound", ping(1))
        self.store("latency.cpu-threads", ping(0.4))
        self.store("latency.cpu-processes", ping(1))
        self.assertEqual(self.cells("CPU ranks, one process")[2:], ["0.80×", "≤ 0.7×", "**missed**"])
        self.assertEqual(self.cells("CPU ranks, two processes")[2:], ["2×", "≤ 2×", "met"])
        self.assertIn("1 met, 1 missed", self.report())

    def test_a_speedup_is_the_inverse(self) -> None:
        self.store("latency.relay", ping(4), direct=False)
        self.store("host-driven", ping(18), ping(13))
        self.assertEqual(self.cells("two processes, relay", 1)[2::2], ["3.25× faster", "**missed**"])

    def test_a_near_miss_shows_its_digits(self) -> None:
        self.store("nbody.large.relay", output="rate: 999 billion interactions/s (1 ms)\n# passed")
        self.store("nbody.large.twin", output="rate: 1e+03 billion interactions/s (1 ms)\n# passed")
        self.assertEqual(self.cells("N-body, relay, large")[2::2], ["0.9990×", "**missed**"])

    def test_the_worst_size_needs_every_size(self) -> None:
        case, sizes = "two processes, direct, worst size up to 1 MiB", [8 << shift for shift in range(18)]
        self.store("nvshmem", *(ping(2, size) for size in sizes))
        self.store("latency.direct", *(ping(4 if size == 4096 else 1, size, threads=1024) for size in sizes))
        self.assertEqual(self.cells(f"{case}: 4 KiB")[2::2], ["2×", "**missed**"])
        self.store("latency.direct", *(ping(1, size, threads=1024) for size in sizes[:-1]))
        self.assertEqual(self.cells(case)[-1], "not measured")

    def test_a_block_is_compared_only_with_a_slot_that_copies_for_itself(self) -> None:
        sizes = [8 << shift for shift in range(18)]
        self.store("nvshmem.block", *(ping(2, size) for size in sizes))
        own = [ping(8 if size == MIB else 1, size, threads=1024) for size in sizes]
        self.store("latency.direct", *own, ping(1, MIB, threads=32))
        self.assertEqual(self.cells("two processes, direct, worst size up to 1 MiB: 1 MiB")[2], "4×")

    def test_large_messages_are_compared_with_the_whole_gpu(self) -> None:
        case = "two processes, direct, 64 MiB"
        self.store("bandwidth.direct", stream("forward", 500), direct=True)
        self.store("nvshmem.block", stream("forward", 40))
        self.assertEqual(self.cells(case)[-1], "not measured")
        self.store(
            "nvshmem.whole-gpu", stream("whole-gpu", 800, "host put"), stream("whole-gpu", 1000, "grid put")
        )
        self.assertEqual(self.cells(case)[1:3], ["NVSHMEM on the whole GPU: 1,000 GB/s (grid put)", "0.50×"])

    def test_a_sample_is_judged_on_the_relay(self) -> None:
        case = "Cannon, relay, large"
        self.store("cannon.large.twin", output="rate: 10 GFLOP/s (4 ms)\n# passed")
        self.store("cannon.large.direct", output="rate: 40 GFLOP/s (1 ms)\n# passed")
        self.assertEqual(self.cells(case)[-1], "not measured")
        self.store("cannon.large.relay", output="rate: 8 GFLOP/s (5 ms)\n# passed")
        self.assertEqual(self.cells(case)[2::2], ["0.80×", "**missed**"])
        self.assertEqual(self.cells(case)[0], "8 GFLOP/s (40 direct, by copies within one card)")

    def test_a_sample_meets_the_best_twin_of_its_own_mpi(self) -> None:
        def store(step: str, rate: int, before: str = "") -> None:
            self.store(step, output=f"{before}rate: {rate} GFLOP/s (1 ms)\n# passed")

        relay, direct = (f"Cannon, {route}, large, CUDA-aware MPI" for route in ("relay", "direct"))
        store("cannon.large.twin", 99)
        store("cuda-mpi.cannon.large.relay", 8)
        store("cuda-ipc.cannon.large.direct", 30)
        store("cuda-mpi.cannon.large.twin", 10, "way: overlapped\n")
        self.assertEqual(self.cells(relay)[-1], "not measured")  # it never tried device memory
        store("cuda-mpi.cannon.large.twin", 10, "trial: device took 2 ms\nway: overlapped\n")
        self.assertEqual(self.cells(relay)[2::2], ["0.80×", "**missed**"])
        store("cuda-mpi.cannon.large.on", 9)
        self.assertEqual(self.cells(f"{relay}, `--dcgn-cuda-aware on`")[2::2], ["0.90×", ""])
        self.assertEqual(self.cells(direct)[-1], "not measured")
        for rate, twin in [(20, "20 GFLOP/s (device)"), (5, "10 GFLOP/s (overlapped, without IPC)")]:
            store("cuda-ipc.cannon.large.twin", rate, "trial: device took 1 ms\nway: device\n")
            self.assertEqual(self.cells(direct)[1], f"twin: {twin}")

    def test_cg_is_judged_in_its_better_layout_on_each_route(self) -> None:
        times = {"one-gpu": 8, "cooperative": 5, "small.twin": 36, "large.twin": 1200}
        times |= {"small.blocks.direct": 9, "small.grid.direct": 18, "large.grid.direct": 1250}
        times |= {"small.blocks.relay": 40, "small.grid.relay": 30}
        for step, microseconds in times.items():
            self.store_cg(step, microseconds)
        self.assertEqual(self.cells("cg at 64³ on 128 blocks")[2:], ["1.60×", "≤ 1.5×", "**missed**"])
        self.assertEqual(
            self.cells("cg at 64³, two processes, direct")[::2],
            ["9 µs (64 blocks a process)", "4× faster", "met"],
        )
        self.assertEqual(self.cells("cg at 64³, two processes, relay")[2::2], ["1.20× faster", "**missed**"])
        self.assertEqual(
            self.cells("cg at 256³, two processes, direct")[2::2], ["0.96× faster", "**missed**"]
        )
        self.assertEqual(self.cells("cg at 256³, two processes, relay")[-1], "not measured")

    def test_a_comm_threads_rate_is_judged_for_each_kind_of_call(self) -> None:
        rates = {"blocking": 40e6, "nonblocking": 20e6}
        self.store(
            "rate.relay",
            *(row("pairs", variant=calls, bytes=8, messages_per_s=rates[calls]) for calls in rates),
        )
        self.assertEqual(self.cells("blocking messages through one comm thread")[-1], "met")
        self.assertEqual(self.cells("nonblocking messages through one comm thread")[-1], "**missed**")

    def test_the_quicker_of_nvshmems_barriers_counts(self) -> None:
        self.store("collectives.direct", ping(2, 0, "barrier"))
        self.store("nvshmem.block", ping(4, 0, "barrier", 1), ping(1, 0, "sync", 1))
        self.assertEqual(
            self.cells("barrier, two processes, direct")[1:3], ["NVSHMEM: 1 µs (sync, 1 thread)", "2×"]
        )

    def test_a_comparison_without_a_target_is_not_counted(self) -> None:
        self.store("latency.one-gpu", ping(1))
        self.store("floors.one-gpu", ping(0.25, test="flag"))
        report = self.report()
        self.assertEqual(
            lines_of(report, "slot to slot, one GPU")[1][2:], ["4×", "none", "", "the word is its own flag"]
        )
        self.assertIn("0 met, 0 missed, 98 not measured", report)

    def test_memory_is_judged_where_it_is_tightest(self) -> None:
        self.store(
            "footprint",
            row("memory", ranks=16, device_bytes=200 * MIB, host_bytes=100 * MIB),
            row("memory", ranks=4096, device_bytes=300 * MIB, host_bytes=100 * MIB),
        )
        self.assertEqual(self.cells("library memory, device and host")[2::2], ["1.17×", "**missed**"])
        self.assertEqual(self.cells("library memory, on the device")[2::2], ["0.78×", "met"])

    def test_unsound_figures_are_not_used(self) -> None:
        self.store("nvshmem", ping(2))
        steps: list[tuple[Row, str]] = [
            ({"direct": True}, "met"),
            ({"direct": False}, "not measured"),
            ({"run": EARLIER}, "not measured"),
            ({"output": "stopped after 20 s"}, "not measured"),
        ]
        for step, verdict in steps:
            with self.subTest(step):
                self.store("latency.direct", ping(1, threads=32), **step)
                self.assertEqual(self.cells("two processes, direct")[-1], verdict)

    def test_damaged_json_is_named(self) -> None:
        self.store("nvshmem")
        (self.folder / "nvshmem.json").write_text("{")
        self.assertIn("nvshmem.json is not a benchmark's JSON", self.report(status=1))


class Sweeps(WithFolder):
    def sweep(self, case: str) -> list[str]:
        """The worst point, its ratio, the result, and the best ratio."""
        point, _, _, ratio, _, result, best = lines_of(self.report(), case)[0]
        return [point, ratio, result, best]

    def test_the_worst_point_is_judged_and_the_best_is_shown(self) -> None:
        self.store(
            "patterns.one-gpu",
            row("shifts", bytes=8, round_us=4, sketch_us=4),
            row("shifts", bytes=1408, round_us=8, sketch_us=5),
            row("shifts", bytes=2048, round_us=9, sketch_us=8),
        )
        self.assertEqual(
            self.sweep("shifts, one GPU"), ["shifts, 1,408 B", "1.60×", "**missed**", "1× (shifts, 8 B)"]
        )
        self.assertIn("0 met, 1 missed", self.report())
        self.assertIn("no pass is repeated or dropped", self.report())

    def test_two_processes_need_the_sketch_of_the_same_run_at_every_size(self) -> None:
        case = "shifts, two processes, direct"
        self.store("patterns.direct", ping(6, 8, "shifts"), ping(7, 16, "shifts"), direct=True)
        sketches = [row("shifts", bytes=size, round_us=99, sketch_us=4) for size in (8, 16)]
        self.store("patterns.one-gpu", *sketches)
        self.assertEqual(self.sweep(case)[1:3], ["1.75×", "met"])
        self.store("patterns.one-gpu", sketches[0])
        self.assertEqual(self.sweep(case)[2], "not measured")
        self.store("patterns.one-gpu", *sketches, run=EARLIER)
        self.assertEqual(self.sweep(case)[2], "not measured")

    def test_a_disturbance_is_over_the_same_pattern_without(self) -> None:
        self.store(
            "patterns.one-gpu",
            row("halo-2d", bytes=8, round_us=10, pending_us=11, unexpected_us=10),
            row("round-trip", bytes=8, round_us=2, pending_us=6, unexpected_us=2.4),
        )
        self.store("patterns.idle-cpu-rank", ping(15, 8, "halo-2d"), ping(2, 8, "round-trip"))
        self.assertEqual(self.sweep("a receive pending, one GPU")[:2], ["blocking round trip, 8 B", "3×"])
        self.assertEqual(self.sweep("an unexpected message, one GPU")[1:3], ["1.20×", "met"])
        self.assertEqual(self.sweep("an idle CPU rank in the job, one GPU")[:2], ["2-D halo, 8 B", "1.50×"])

    def test_nonblocking_calls_are_over_blocking_ones(self) -> None:
        self.store("patterns.one-gpu", row("posted-round-trip", bytes=8, round_us=5, blocking_us=2))
        rates = [("pairs", "nonblocking", 2e7), ("pairs", "blocking", 8e7)]
        rates += [("exchange", "nonblocking", 5e7), ("exchange", "blocking", 5e7)]
        self.store(
            "rate.blocks",
            *(row(test, variant=calls, bytes=8, messages_per_s=rate) for test, calls, rate in rates),
        )
        self.assertEqual(self.sweep("nonblocking latency, one GPU")[1], "2.50×")
        self.assertEqual(self.sweep("nonblocking message rate, 132 blocks")[1:3], ["4×", "**missed**"])

    def test_a_request_is_in_barriers_and_a_grids_call_in_syncs(self) -> None:
        self.store(
            "patterns.one-gpu",
            row("master-workers", bytes=8, round_us=1, barrier_us=2),
            row("master-workers", bytes=4096, round_us=6, barrier_us=2),
        )
        calls = [
            row("calls", variant=call, round_us=time, sync_us=2)
            for call, time in [("irecv", 2), ("isend", 8)]
        ]
        self.store("patterns.grids", *calls)
        self.assertEqual(self.sweep("the master's time for a request of 8 B, one GPU")[1:3], ["0.50×", "met"])
        self.assertEqual(self.sweep("the master's time for a request, one GPU")[1:3], ["3×", ""])
        self.assertEqual(self.sweep("a GridComm's calls"), ["isend", "4×", "**missed**", "1× (irecv)"])

    def test_collectives_are_judged_at_their_worst_call(self) -> None:
        for step, summing, spreading in [("direct", 2, 9), ("nvshmem", 4, 3)]:
            self.store(
                f"collectives-of-4.{step}",
                row("allreduce", bytes=8, mean_us=summing, p50_us=1),
                row("bcast", bytes=1024, mean_us=spreading, p50_us=1),
            )
        case = "four collectives of 8 B to 1 MiB, 4 processes of one 512-thread block, direct"
        self.assertEqual(self.sweep(case), ["broadcast, 1 KiB", "3×", "**missed**", "0.50× (allReduce, 8 B)"])

    def store_means(self, step: str, *times: tuple[str, int, float]) -> None:
        self.store(step, *(row(test, bytes=size, mean_us=time) for test, size, time in times))

    def test_a_cpu_rank_may_add_its_round_trips_to_small_collectives(self) -> None:
        case = "collectives of up to 64 B with a CPU rank, one GPU"
        self.store_means("every-collective.one-gpu", ("barrier", 0, 1), ("scan", 64, 5), ("scan", 128, 5))
        self.store_means("every-collective.cpu-rank", ("barrier", 0, 8), ("scan", 64, 4), ("scan", 128, 99))
        self.assertEqual(self.sweep(case)[2], "not measured")
        self.store("floors.one-gpu", ping(1, test="cpu-gpu"))
        self.assertEqual(self.sweep(case), ["barrier, 0 B", "2×", "**missed**", "0.50× (scan, 64 B)"])

    def test_a_nonblocking_collective_is_over_its_blocking_form(self) -> None:
        self.store_means("every-collective.direct", ("bcast", 8, 2), ("gather", 8, 10), ("scan", 8, 1))
        self.store_means("nonblocking.direct", ("ibcast", 8, 6), ("igather", 8, 11))
        self.assertEqual(
            self.sweep("nonblocking collectives, waited for at once, two processes, direct"),
            ["ibroadcast, 8 B", "3×", "**missed**", "1.10× (igather, 8 B)"],
        )

    def test_a_collective_is_compared_with_half_its_size_and_half_its_processes(self) -> None:
        self.store_means("every-collective.one-gpu", ("scan", 8, 2), ("scan", 16, 3), ("scan", 32, 6))
        self.assertEqual(
            self.sweep("doubling a collective's size, one GPU")[:3], ["scan, 16 B to 32 B", "2×", "met"]
        )
        for count, time in [(2, 2), (4, 3), (8, 9)]:
            self.store_means(f"collectives-of-{count}.direct", ("alltoall", 8, time))
        self.assertEqual(
            self.sweep("doubling a collective's processes, direct"),
            ["allToAll, 8 B, 4 to 8", "3×", "**missed**", "1.50× (allToAll, 8 B, 2 to 4)"],
        )

    def test_the_relay_needs_its_largest_sizes_too(self) -> None:
        case = "ping-pong of 8 B to 16 MiB, two processes, relay"
        self.store("host-driven.bound", *(ping(10, size) for size in EVERY_SIZE))
        self.store("latency.relay", *(ping(4, size) for size in EVERY_SIZE[:-1]), direct=False)
        self.assertEqual(self.sweep("ping-pong of 8 B to 4 KiB, two processes, relay")[1:3], ["0.40×", "met"])
        self.store("latency.relay.large", ping(12, 16 * MIB), direct=True)
        self.assertEqual(self.sweep(case)[2], "not measured")
        self.store("latency.relay.large", ping(12, 16 * MIB), direct=False)
        self.assertEqual(self.sweep(case)[:3], ["16 MiB", "1.20×", "**missed**"])

    def test_the_relay_meets_the_best_baseline_of_its_own_mpi_without_ipc(self) -> None:
        for step in ("host-driven.bound", "cuda-ipc.host-driven"):
            self.store(
                step, *(ping(1, size, test) for size in EVERY_SIZE for test in ("ping-pong", "cuda-aware"))
            )
        self.store(
            "cuda-mpi.host-driven",
            *(ping(10, size) for size in EVERY_SIZE),
            *(ping(5 if size == MIB else 40, size, "cuda-aware") for size in EVERY_SIZE),
            *(ping(4, size, "mpi-alone") for size in EVERY_SIZE),
        )
        self.store("cuda-mpi.auto.relay", *(ping(8, size) for size in EVERY_SIZE))
        self.store("cuda-mpi.on.relay", *(ping(4, size) for size in EVERY_SIZE))
        every, large = (
            f"ping-pong of {sizes} 16 MiB, relay, CUDA-aware MPI" for sizes in ("8 B to", "1 MiB and")
        )
        self.assertEqual(self.sweep(every), ["1 MiB", "1.60×", "**missed**", "0.80× (8 B)"])
        self.assertEqual(self.sweep(large)[1:3], ["2×", "**missed**"])
        self.assertEqual(self.sweep(f"{large}, `--dcgn-cuda-aware on`")[1:3], ["1×", ""])

    def test_only_small_collectives_are_over_the_bare_relay(self) -> None:
        self.store("floors.relay", ping(2, test="relay"))
        times = [("barrier", 0, 6), ("alltoall", 64, 10), ("alltoall", 128, 99)]
        self.store_means("every-collective.relay", *times)
        self.assertEqual(
            self.sweep("barrier and collectives of up to 64 B, two processes, relay"),
            ["allToAll, 64 B", "5×", "**missed**", "3× (barrier, 0 B)"],
        )

    def test_an_exchange_has_a_bound_for_each_named_size(self) -> None:
        times = {8: 9, 512: 3.6, 8192: 3.6}
        self.store(
            "exchanges.one-gpu",
            *(
                row("halo-2d", bytes=size, round_us=time, bare_us=2, pending_us=time, unexpected_us=9)
                for size, time in times.items()
            ),
        )
        self.store("exchanges.relay", ping(50, 512, "halo-2d"), direct=False)
        case = "exchange of four faces"
        self.assertEqual(self.sweep(f"{case} of 512 B, one GPU")[1:3], ["1.80×", "met"])
        self.assertEqual(self.sweep(f"{case} of 8 KiB, one GPU")[1:3], ["1.80×", "**missed**"])
        self.assertEqual(self.sweep(f"{case}, one GPU")[:3], ["2-D halo, 8 B", "4.50×", ""])
        self.assertEqual(self.sweep(f"{case}, two processes, relay")[1], "25×")
        self.assertEqual(self.sweep(f"{case} with a backlog, one GPU")[1], "2.50×")

    def test_a_put_must_match_nvshmem_at_every_size(self) -> None:
        case, sizes = "putSignal ping-pong of 8 B to 1 MiB, two processes, direct", EVERY_SIZE[:18]
        self.store("nvshmem.block", *(ping(2, size) for size in sizes))
        puts = [ping(3 if size == 64 else 1, size, "put-signal") for size in sizes]
        self.store("windows.direct", *puts, ping(0.1, 64, "get"), direct=True)
        self.assertEqual(self.sweep(case), ["64 B", "1.50×", "**missed**", "0.50× (8 B)"])
        self.store("windows.direct", *puts[:-1], direct=True)
        self.assertEqual(self.sweep(case)[2], "not measured")

    def test_a_grids_barrier_and_sums_need_both_grids(self) -> None:
        sync, sums = (
            f"a GridComm's {call}, one slot" for call in ("sync()", "combine and allReduce of a double")
        )
        self.store_grid(128, sync=2, combine=6, allreduce=4)
        self.assertEqual(self.sweep(sync)[2], "not measured")
        self.store_grid(132, sync=2.2, combine=4, allreduce=4)
        self.assertEqual(self.sweep(sync)[:3], ["sync(), 132 blocks", "1.10×", "met"])
        self.assertEqual(self.sweep(sums)[:3], ["combine, 128 blocks", "3×", "**missed**"])

    def test_a_size_is_compared_with_its_half(self) -> None:
        times = {8: 1, 11: 5, 16: 1.1, 22: 6, 4096: 10, 8192: 19}
        self.store("patterns.one-gpu", *(ping(time, size, "shifts") for size, time in times.items()))
        self.assertEqual(
            self.sweep("doubling a size up to 4 KiB, one GPU")[:3], ["shifts, 11 B to 22 B", "1.20×", "met"]
        )
        self.assertEqual(self.sweep("doubling a size, one GPU")[1:3], ["1.90×", "met"])
        self.store("latency.one-gpu", ping(10, MIB // 2), ping(30, MIB))
        self.assertEqual(self.sweep("doubling a size, one GPU")[:2], ["ping-pong, 512 KiB to 1 MiB", "3×"])


class Docs(WithFolder):
    def setUp(self) -> None:
        super().setUp()
        self.page = Path(shutil.copy(ROOT / "docs/performance.md", self.folder))

    def test_the_page_is_filled_in_and_keeps_its_prose(self) -> None:
        self.page.write_text(self.page.read_text() + "The last words.\n")
        self.store("latency.one-gpu", ping(1.25), ping(2.5, 4096))
        jacobi = "jacobi: 9 x 9 points\nrate: {} us an iteration with MPI, {} with DCGN\n# passed"
        self.store("jacobi.small.relay", output=jacobi.format("100.5", "50.0"))
        self.store("jacobi.small.direct", output=jacobi.format("40.5", "20.0"))
        self.store("cannon.comm.relay", output="rate: 2 GFLOP/s (1.000 ms)\n# passed")
        self.store("cannon.comm.direct", output="rate: 8 GFLOP/s (0.250 ms)\n# passed")
        self.store("cannon.comm.twin", output="way: pinned\nrate: 4 GFLOP/s (0.500 ms)\n# passed")
        self.store(
            "footprint",
            row("memory", ranks=100, device_bytes=100 * MIB, host_bytes=50 * MIB),
            row("structures", node_bytes=96, unmatched_per_slot=400, most_unmatched=MIB),
        )
        self.report("--docs", self.folder)
        page = self.page.read_text()
        self.assertEqual(lines_of(page, "4 KiB")[0][0], "2.50 / 5")
        self.assertEqual(lines_of(page, "9²"), [["40.5", "50.0", "0.81×", "20.0"]])
        self.assertEqual(
            lines_of(page, "Cannon"), [["`--size 9`", "2", "0.500 (`pinned`)", "1.000", "0.50×", "0.250"]]
        )
        self.assertIn("This is a model", page)
        self.assertEqual(lines_of(page, "100"), [["100 + 50", "196 + 123"]])
        self.assertIn("Not measured: these steps need `scripts/bench --cuda-mpi", page)
        self.assertTrue(page.endswith("The last words.\n"))
        self.assertIn("One GPU", ElementTree.parse(self.folder / "images/latency.svg").getroot().itertext())
        self.assertNotIn("bandwidth.svg", page)
        self.report("--docs", self.folder)
        self.assertEqual(self.page.read_text(), page)

    def test_the_model_follows_the_measured_costs(self) -> None:
        self.store("rate.relay", row("pairs", variant="nonblocking", bytes=8, messages_per_s=8e6))
        self.store("patterns.relay", row("halo-3d", bytes=512, round_us=64, slots=64))
        self.store("bandwidth.relay", row("forward", bytes=MIB, mb_per_s=MIB / 10))
        self.store("every-collective.one-gpu", ping(2, 8, "allreduce"))
        self.store("latency.relay", ping(3))
        self.report("--docs", self.folder)
        model = self.page.read_text().partition("<!-- bench:model -->")[2]
        self.assertEqual(lines_of(model, "512")[0][-1], "98")
        self.assertEqual(lines_of(model, "64"), [["512 B", "96", "0.50", "96", "1.97", "98"]])
        self.assertEqual(lines_of(model, "1")[0][-3:], ["120", "252", "254"])  # the network is the slower
        self.assertEqual(lines_of(model, "8 B"), [["2", "3", "2.00", "52.0"]])

    def test_cg_is_tabulated(self) -> None:
        for step, microseconds in [("twin", 1500), ("grid.relay", 1200), ("grid.direct", 600)]:
            self.store_cg(f"large.{step}", microseconds)
        self.report("--docs", self.folder)
        self.assertEqual(
            lines_of(self.page.read_text(), "256³"),
            [["one grid a process", "1,500", "1,200", "1.25×", "600"]],
        )

    def test_exchanges_windows_and_grids_are_tabulated(self) -> None:
        self.store(
            "exchanges.one-gpu",
            row("halo-2d", bytes=512, round_us=3, bare_us=1),
            row("faces", variant="exchange", bytes=8192, mean_us=7),
            row("faces", variant="nonblocking", bytes=8192, mean_us=20),
        )
        self.store("windows.relay", ping(5, 8, "put-signal"), ping(9, MIB, "get"), direct=False)
        self.store_grid(132, combine=4)
        self.report("--docs", self.folder)
        page = self.page.read_text()
        for case, cell in [
            ("four buffers, by bare stores", "1 / – / –"),
            ("four buffers, by an exchange", "3 / – / –"),
            ("six subarrays, by an exchange", "– / – / 7"),
            ("six subarrays, by `irecv` and `isend`", "– / – / 20"),
        ]:
            self.assertEqual(lines_of(page, case)[0][0], cell)
        self.assertEqual(lines_of(page, "`putSignal`, relay"), [["5", *"–––––"]])
        self.assertEqual(lines_of(page, "`get`, relay"), [[*"–––––", "9"]])
        self.assertEqual(lines_of(page, "132 blocks")[-1], ["– / –", "4 / 2", "– / –"])

    def test_a_cuda_aware_mpi_is_tabulated(self) -> None:
        self.store("cuda-mpi.host-driven", ping(19, 8, "mpi-alone"), ping(528, 16 * MIB, "mpi-alone"))
        self.report("--docs", self.folder)
        self.assertEqual(
            lines_of(self.page.read_text(), "MPI alone, while a kernel waits"), [["19", *"–––––", "528"]]
        )

    def test_bandwidths_are_tabulated_and_plotted(self) -> None:
        self.store("floors.one-gpu", stream("d2d", 900, "kernel"), stream("d2d", 1200, "cudaMemcpy"))
        self.report("--docs", self.folder)
        self.assertEqual(lines_of(self.page.read_text(), "Bare copy on the GPU"), [[*"––––", "1,200"]])
        self.assertIn("Bare copy on the GPU", (self.folder / "images/bandwidth.svg").read_text())

    def test_collectives_are_tabulated_and_plotted(self) -> None:
        self.store("every-collective.one-gpu", ping(2, 8, "scan"), ping(7, 1024, "scan"))
        self.report("--docs", self.folder)
        self.assertEqual(lines_of(self.page.read_text(), "scan")[0][:2], ["2 / 7 / –", "– / – / –"])
        self.assertIn("scan", ElementTree.parse(self.folder / "images/collectives.svg").getroot().itertext())

    def test_a_sample_is_not_called_direct_where_that_route_is_missing(self) -> None:
        self.store("latency.direct", ping(1), direct=False)
        self.store("cannon.comm.direct", output="rate: 8 GFLOP/s (0.250 ms)\n# passed")
        self.store("cannon.comm.twin", output="way: pinned\nrate: 4 GFLOP/s (0.500 ms)\n# passed")
        self.report("--docs", self.folder)
        self.assertEqual(lines_of(self.page.read_text(), "Cannon")[0][-1], "–")

    def test_no_results_leave_the_page_alone(self) -> None:
        self.assertIn("no step has passed", self.report("--docs", self.folder, status=1))
        self.assertEqual(self.page.read_text(), (ROOT / "docs/performance.md").read_text())

    def test_a_lost_marker_is_named(self) -> None:
        self.store("nvshmem", ping(1))
        self.page.write_text(self.page.read_text().replace("<!-- /bench:model -->", ""))
        self.assertIn("lacks the lines <!-- bench:model -->", self.report("--docs", self.folder, status=1))


class Script(WithFolder):
    def bench(self, *options: str | Path, status: int = 0) -> str:
        return self.call(ROOT / "scripts/bench", "--out", self.folder, *options, status=status)

    def stand_in(self, script: str) -> Path:
        program = self.folder / "bench_latency"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return self.folder

    def test_a_real_figure_reaches_the_table(self) -> None:
        output = self.bench("--bin", os.environ["BENCH_BIN"], "--limit", "60", "latency.cpu-threads")
        cells = lines_of(output, "CPU ranks, one process")[0][:5]
        self.assertRegex(cells[0], "^[0-9.,]+ µs$")
        self.assertEqual(cells[-1], "not measured")  # its baseline did not run

    def test_a_real_sweep_reaches_the_table(self) -> None:
        output = self.bench("--bin", os.environ["BENCH_BIN"], "--limit", "60", "patterns.cpu-threads")
        for case in ("a receive pending, CPU ranks", "doubling a size, CPU ranks"):
            self.assertRegex(lines_of(output, case)[0][3], "^[0-9.,]+×$")

    def test_a_failure_or_a_hang_fails_the_run(self) -> None:
        for script, message in [("exit 3", "exit status 3"), ("exec sleep 30", "stopped after 1 s")]:
            with self.subTest(script):
                output = self.bench(
                    "--bin", self.stand_in(script), "--limit", "1", "latency.cpu-threads", status=1
                )
                self.assertIn(message, output)

    def test_each_sample_runs_on_both_routes(self) -> None:
        steps = {
            line.split()[0]: line for line in self.bench("--list", "cannon.large|jacobi.small").splitlines()
        }
        self.assertIn("cannon.large.twin", steps)
        for name in ("cannon.large", "jacobi.small"):
            self.assertTrue(steps[f"{name}.relay"].endswith("--dcgn-route relay"))
            self.assertTrue(steps[f"{name}.direct"].endswith("--dcgn-route auto"))

    def test_bad_options_are_refused(self) -> None:
        for options, message in [
            (["--fast"], "there is no option --fast"),
            (["--limit", "0"], "--limit must be"),
            (["--bin", "no-such-folder"], "--bin must be"),
            (["--cuda-mpi", "no-such-folder"], "--cuda-mpi must be"),
            (["no-such-step"], "no step matches"),
        ]:
            with self.subTest(options):
                self.assertIn(message, self.bench(*options, status=2))


if __name__ == "__main__":
    if "Docs" in sys.argv and not shutil.which("gnuplot"):
        print("skipped: the plots need gnuplot")
        sys.exit(77)
    unittest.main()
