"""Launches and their arguments, for pytest with a GPU."""

import collections
import gc
import threading
import weakref

import cupy
import cupyx
import dcgn
import numpy as np
import pytest
from numba import cuda
from support import COMMS, raw_kernel, raw_ring

ONE = dcgn.per_block(1)
SHAPES = dict(zip(COMMS, [dcgn.per_grid(128, 4), dcgn.per_block(128), dcgn.per_warp(), dcgn.per_thread()]))
SOURCE = r"""
#include <dcgn/slots.hpp>
struct Pair { int a; double b; };
extern "C" __global__ void numbers(dcgn::Slots, double* out, int a, long long b, float c, double d, bool e, Pair f,
                                   const int* g) {
  const double all[] = {double(a), double(b), c, d, double(e), double(f.a), f.b, double(g == nullptr)};
  for (int i = 0; i < 8; ++i) out[i] = all[i];
}
extern "C" __global__ void copy(dcgn::Slots, const int* from, int* to) {
  extern __shared__ int shared[];
  *shared = *from;
  *to = *shared;
}
namespace inner {
template <class T> __global__ void store(dcgn::Slots, T* to, T value) { *to = value; }
}
extern "C" __global__ void awaitFlag(dcgn::Slots, volatile int* flag) { while (*flag == 0) {} }
extern "C" __global__ void storeLate(int* to) {
  for (const long long start = clock64(); clock64() - start < 200000000;) {}
  *to = 7;
}
"""
NUMBERS, COPY, AWAIT, STORE_LATE = (
    raw_kernel(SOURCE, name) for name in ("numbers", "copy", "awaitFlag", "storeLate")
)
WITH_SHARED = ONE.shared_bytes(4)


@pytest.fixture(scope="module")
def runtime():
    with dcgn.Runtime(cpu_ranks=0, gpus=1, slots_per_gpu=2) as made:
        yield made


@pytest.fixture
def gpu(runtime):
    return runtime.gpus[0]


@pytest.mark.parametrize("count", [2, 1 << 23])  # the helper kernel copies the large ones
@pytest.mark.parametrize("comm", COMMS)
def test_a_raw_kernel_is_a_rank(runtime, gpu, comm, count):
    given = np.arange(1, 2 * count + 1, dtype=np.int32).reshape(2, count)
    got = cupy.zeros(given.shape, np.int32)
    gpu.launch(raw_ring(comm), SHAPES[comm], cupy.asarray(given), got, count)
    runtime.wait()
    assert (got.get() == given[::-1]).all()


def test_numbers_take_the_type_of_their_parameter(runtime, gpu):
    out = cupy.zeros(8)
    pair = np.array([(5, 6.5)], np.dtype([("a", "i4"), ("b", "f8")], align=True))[0]
    gpu.launch(NUMBERS, ONE, out, -1, np.int64(1 << 40), 2.5, 3.5, True, pair, None)
    runtime.wait()
    assert out.get().tolist() == [-1, 1 << 40, 2.5, 3.5, 1, 5, 6.5, 1]
    gpu.launch(NUMBERS, ONE, out, 1e6, np.int8(-2), 2, np.int32(3), 0, pair, None)
    runtime.wait()
    assert out.get().tolist() == [1e6, -2, 2, 3, 0, 5, 6.5, 1]


def test_kernels_of_a_module_take_the_types_too(runtime, gpu):
    names = ["inner::store<float>", "inner::store<int>"]
    module = cupy.RawModule(code=SOURCE, options=NUMBERS.options, name_expressions=names)
    real, integer = cupy.zeros(1, np.float32), cupy.zeros(1, np.int32)
    gpu.launch(module.get_function(names[0]), ONE, real, 2)
    gpu.launch(module.get_function(names[1]), ONE, integer, 3.0)
    runtime.wait()
    assert (real.get()[0], integer.get()[0]) == (2, 3)


def test_numba_takes_strided_arrays_tuples_and_numbers(runtime, gpu):
    @cuda.jit
    def kernel(slots, out, strided, pair, a, b, c, op, unused):
        out[0], out[1], out[2], out[3] = strided[1, 1], pair.array[1] + pair.number, a, b.imag
        out[4] = c

    out, grid = cupy.zeros(5), cupy.asarray(np.arange(16.0).reshape(4, 4))
    pair = collections.namedtuple("Pair", "array number")(cuda.to_device(np.arange(3)), np.int8(-4))
    gpu.launch(kernel, ONE, out, grid[::2, ::3], pair, np.float32(1.5), 2j, True, dcgn.SUM, None)
    runtime.wait()
    assert out.get().tolist() == [11, -3, 1.5, 2, 1]


def test_pytorch_numba_and_pinned_arrays(runtime, gpu):
    torch = pytest.importorskip("torch")
    tensor, last = torch.zeros(1, dtype=torch.int32, device="cuda"), cupyx.zeros_pinned(1, np.int32)
    gpu.launch(COPY, WITH_SHARED, cuda.to_device(np.array([5], np.int32)), tensor)
    gpu.launch(COPY, ONE.shared_bytes(60_000), tensor, last)
    runtime.wait()
    assert last[0] == 5
    with pytest.raises(TypeError, match="argument 1 is in host memory"):
        gpu.launch(COPY, WITH_SHARED, tensor.cpu(), tensor)


def test_a_launch_follows_the_current_stream(runtime, gpu):
    given, got = cupy.zeros(1, np.int32), cupy.zeros(1, np.int32)
    gpu.load(COPY)
    with cupy.cuda.Stream(non_blocking=True):
        STORE_LATE((1,), (1,), (given,))
        gpu.launch(COPY, WITH_SHARED, given, got)
    runtime.wait()
    assert got.get()[0] == 7


def test_bad_launches_raise(gpu):
    @cuda.jit
    def kernel(slots, a):
        pass

    array = cupy.zeros(4, np.int32)
    for error, message, arguments in [
        (TypeError, "takes 2 arguments after the slots, but got 1", (COPY, ONE, (array, array))),
        (TypeError, "argument 2 of copy is a numpy.int32, of 4 bytes", (COPY, ONE, array, np.int32(0))),
        (TypeError, "argument 2 of copy is a Python float, but .* a pointer", (COPY, ONE, array, 2.0)),
        (TypeError, "argument 2 of copy is an array of float32", (COPY, ONE, array, array.view("f4"))),
        (TypeError, "argument 1 is in host memory", (COPY, ONE, np.zeros(4, np.int32), array)),
        (ValueError, "argument 1 of copy is not contiguous", (COPY, ONE, array[::2], array)),
        (TypeError, "first parameter of storeLate must be a dcgn::Slots", (STORE_LATE, ONE)),
        (TypeError, "the shape is a int", (COPY, 256, array, array)),
        (TypeError, "must be a cupy.RawKernel", (print, ONE)),
        (TypeError, "missing a required argument: 'a'", (kernel, ONE)),
        (TypeError, "argument 1 of kernel is a list", (kernel, ONE, [1])),
    ]:
        with pytest.raises(error, match=message):
            gpu.launch(*arguments)


def test_most_slots_depends_on_the_shape(gpu):
    assert gpu.most_slots(COPY, dcgn.per_block(128)) > gpu.most_slots(COPY, dcgn.per_block(1024)) > 0


def test_arrays_live_until_the_wait(runtime, gpu):
    flag, given, got = (
        cupyx.zeros_pinned(1, np.int32),
        cuda.to_device(np.array([5], np.int32)),
        cupy.zeros(1, "i"),
    )
    alive = weakref.ref(given)
    gc.collect()  # freeing the earlier tests' arrays would wait for the kernel
    gpu.load(COPY)
    gpu.launch(AWAIT, ONE, flag)
    gpu.launch(COPY, WITH_SHARED, given, got)
    del given
    gc.collect()
    was_kept = alive() is not None
    flag[0] = 1
    runtime.wait()
    assert was_kept and alive() is None and got.get()[0] == 5


@pytest.mark.parametrize("kind", ["raw", "numba"])
def test_a_load_behind_a_waiting_kernel_names_the_remedy(runtime, gpu, kind, monkeypatch):
    @cuda.jit
    def copy(slots, given, got):
        got[0] = given[0]

    class Releaser:
        """Stands for stderr, and lets the kernel end once the warning has come."""

        text = ""

        def write(self, text):
            Releaser.text += text
            flag[0] = 1

        def flush(self):
            pass

    flag, got = cupyx.zeros_pinned(1, np.int32), cupy.zeros(1, np.int32)
    giving_up = threading.Timer(60, flag.fill, [2])
    giving_up.start()
    monkeypatch.setattr("dcgn.kernels.loading._PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr("sys.stderr", Releaser())
    gpu.launch(AWAIT, ONE, flag)
    gpu.launch(copy if kind == "numba" else raw_kernel(SOURCE, "copy", "-DNEW"), WITH_SHARED, flag, got)
    runtime.wait()
    giving_up.cancel()
    assert got.get()[0] == 1 and "Call gpu.load(copy, *args) before the first launch" in Releaser.text
