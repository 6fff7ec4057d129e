"""The figures of the steps that scripts/bench runs on a CUDA-aware MPI."""

from dataclasses import replace

from results import Figure, Results

# The steps' names start with these. Without CUDA IPC, device memory crosses the host, as it does on the relay.
WITHOUT_IPC, WITH_IPC = "cuda-mpi", "cuda-ipc"
HOST_DRIVEN = f"{WITHOUT_IPC}.host-driven"


def relay_step(setting: str) -> str:
    """The relay's latency under that value of --dcgn-cuda-aware."""
    return f"{WITHOUT_IPC}.{setting}.relay"


def best_host_driven(results: Results, size: int) -> Figure | None:
    """Without IPC, from host buffers or from device memory. Both must have been measured."""
    host, device = (results.latency(HOST_DRIVEN, test, size) for test in ("ping-pong", "cuda-aware"))
    return min(host, device, key=lambda figure: figure.value) if host and device else None


def twin_rate(results: Results, mpi: str, sample: str) -> Figure | None:
    """A twin that did not try device memory ran on an MPI that is not CUDA-aware after all."""
    step = f"{mpi}.{sample}.large.twin"
    rate, way = results.sample_rate(step), results.printed(step, r"way: (\S+)")
    return replace(rate, note=way[1]) if rate and way and results.printed(step, "trial: device") else None


def best_twin_with_ipc(results: Results, sample: str) -> Figure | None:
    """IPC changes nothing for the ways through host memory, and only the step without it tries those."""
    ipc, without = (twin_rate(results, mpi, sample) for mpi in (WITH_IPC, WITHOUT_IPC))
    if ipc is None or without is None:
        return None
    return ipc if ipc.value >= without.value else replace(without, note=f"{without.note}, without IPC")
