"""Both kinds of kernel compile and link, for pytest without a GPU. Results are cached until the headers change."""

import re
import runpy
import struct
import types as python_types

import cases
import dcgn
import numpy as np
import pytest
from cuda import pathfinder
from cuda.core import Program, ProgramOptions
from dcgn._interchange import DeviceArray
from dcgn.kernels.arrays import describe, streams_of
from dcgn.kernels.parameters import Parameter, Unknown, probe
from dcgn.kernels.raw import encode
from dcgn.numba.cache import cached
from dcgn.numba.launching import type_of
from dcgn.numba.linking import compile_kernel
from numba import cuda
from numba.cuda import types
from numba.cuda.core.errors import TypingError
from numba.cuda.np.numpy_support import from_dtype
from support import COMMS, HERE, ROOT, manual_programs

HOPPER = (9, 0)
ROW, ROWS, BOX = types.int64[::1], types.int64[:, ::1], types.int64[:, :, ::1]


@pytest.fixture(autouse=True)
def without_a_device(monkeypatch):
    """Numba asks the current device what to compile a device function for."""
    device = python_types.SimpleNamespace(compute_capability=HOPPER)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)


def compile_as_cupy(source, *macros, to="cubin"):
    """With the options that CuPy adds. It has libcu++ too."""
    options = ProgramOptions(
        arch="sm_90",
        std="c++17",
        ftz=True,
        device_as_default_execution_space=True,
        include_path=[dcgn.get_include(), *map(pathfinder.find_nvidia_header_directory, ("cccl", "cudart"))],
        define_macro=list(macros) or None,
        link_time_optimization=to == "ltoir",
    )
    return cached(repr((source, macros, to)), lambda: Program(source, "c++", options).compile(to).code)


def assert_is_rank(cubin):
    """The library's functions are there, and every wrapper has been inlined."""
    assert cubin.startswith(b"\x7fELF") and b"4dcgn6detail" in cubin
    assert not re.search(rb"dcgn_[0-9a-f]{16}", cubin)


@pytest.mark.parametrize("comm", COMMS)
def test_nvrtc_takes_every_part(comm):
    assert compile_as_cupy((HERE / "every_part.cu").read_text(), ("COMM", comm), to="ltoir")


def test_the_manual_compiles():
    programs = {name: {"__name__": name} for name in manual_programs()}
    for name, source in manual_programs().items():
        exec(source, programs[name])  # noqa: S102
    assert_is_rank(compile_as_cupy(programs.pop("ring")["SOURCE"]))
    assert_is_rank(compile_kernel(programs.pop("report")["report"], (types.float64[:, ::1],), HOPPER))
    assert not programs


def test_the_sample_compiles():
    sample = runpy.run_path(str(ROOT / "samples/python/mandelbrot.py"))
    view = type_of(sample["View"](1, 1, 1, 1.0), "view")
    assert_is_rank(compile_kernel(sample["work_on_gpu"], (view, types.uint16[:, ::1]), HOPPER))


def test_every_call_compiles(monkeypatch):
    """Linking them all takes minutes, which the GPU's tests spend."""
    monkeypatch.setattr("dcgn.numba.linking._link", lambda inputs, flags: inputs[-1])
    monkeypatch.setattr("dcgn.numba.linking.cached", lambda key, make: cached(f"wrappers of {key}", make))
    located = from_dtype(dcgn.located(np.float32))
    kernels = [
        (cases.kernel_for(case, comm), (ROWS, BOX, ROWS)) for case, comm, _ in cases.CASES.values()
    ] + [
        (cases.only_in_kernels, (types.boolean[:, ::1],)),
        (cases.other_elements, (types.complex128[:, ::1], types.Array(located, 2, "C"))),
    ]
    for kernel, argument_types in kernels:
        assert compile_kernel(kernel, argument_types, HOPPER)


@pytest.mark.parametrize(
    "call, message",
    [
        ("send(0, rows[:, 0])", "send's `data` is not known to be contiguous"),
        ("send(0, rows[0, 0])", "must be an array, not int64; for one element, pass a slice"),
        ("send(0.5, rows)", "`dst` must be an integer"),
        ("send(0, rows, count=1)", "unexpected keyword argument 'count'"),
        ("recv(0, fixed)", "recv's `data` is read-only"),
        ("all_reduce(fixed, rows)", "both arrays must have the same type"),
        ("all_reduce(rows, rows, 1)", "must be an operation such as dcgn.SUM"),
        ("reduce(0, fixed, None, dcgn.BIT_OR)", "BIT_OR needs integers"),
        ("all_reduce(rows, rows, dcgn.MIN_LOC)", "MIN_LOC needs elements of dcgn.located"),
        ("wait_any(rows)", "must hold uint32"),
        ("all_gather_v(rows, rows, fixed, fixed)", "`counts` must hold 64-bit integers"),
        ("probe(0).count()", "count needs the type of an element"),
    ],
)
def test_a_bad_call_does_not_compile(call, message):
    names = {"dcgn": dcgn}
    exec(f"def kernel(slots, rows, fixed): dcgn.BlockComm(slots).{call}", names)  # noqa: S102
    with pytest.raises(TypingError, match=re.escape(message)):
        compile_kernel(
            cuda.jit(names["kernel"]), (ROWS, types.Array(types.float32, 1, "C", readonly=True)), HOPPER
        )


@pytest.mark.parametrize(
    "line, raises",
    [
        ("while not world.iprobe(0): pass", False),
        ("out[0] = not world.iprobe(0)", False),
        ("out[0] = world.iprobe(0).tag", True),
        ("if out[0]: raise ValueError", True),
    ],
)
def test_only_an_exception_ends_the_job(line, raises):
    names = {"dcgn": dcgn}
    exec(f"def kernel(slots, out):\n  world = dcgn.ThreadComm(slots)\n  {line}", names)  # noqa: S102
    cubin = compile_kernel(cuda.jit(names["kernel"], lineinfo=raises), (ROW,), HOPPER)
    assert (b"has raised an exception" in cubin) == raises


def test_a_slot_communicator_is_not_for_the_host():
    with pytest.raises(TypeError, match="only in a Numba kernel"):
        dcgn.BlockComm(None)


def test_arrays_are_described_and_placed():
    gpu, array = (
        python_types.SimpleNamespace(device=0, _owner_of=lambda _: 0),
        np.zeros((4, 6), "f4")[::2, 1:],
    )
    address = array.ctypes.data
    on_stream = python_types.SimpleNamespace(
        __cuda_array_interface__={**array.__array_interface__, "stream": 7}
    )
    described = describe(gpu, (array, on_stream, 3), "a")
    assert described == (
        *(DeviceArray(address, array.dtype, (2, 5), (48, 4), False, s) for s in (None, 7)),
        3,
    )
    assert streams_of(described) == {7}
    for owner, error, message in [(1, ValueError, "on device 1, but"), (None, TypeError, "in host memory")]:
        gpu._owner_of = {address: owner}.get
        with pytest.raises(error, match=message):
            describe(gpu, array, "a")


def errors_of(source):
    with pytest.raises(Exception, match="NVRTC_ERROR_COMPILATION") as failure:
        compile_as_cupy(source, ("REAL", "float"))
    return str(failure.value)


def parameter(text):
    """From NumPy's name for a number or "struct", with a star for a pointer."""
    name = text.rstrip("*")
    return Parameter(name != text, None if name == "struct" else np.dtype(name))


TYPES = {
    "bool": "?",
    "signed char": "i1",
    "const unsigned short": "u2",
    "int": "i4",
    "size_t": "u8",
    "long long": "i8",
    "Real": "f4",
    "double": "f8",
    "__half": "f2",
    "Small": "u1",
    "Signed": "i4",
    "float2": "c8",
    "cuda::std::complex<float>": "c8",
    "cuda::std::complex<double>": "c16",
    "int2": "struct",
    "Box<float>": "struct",
    "const Real* __restrict__": "f4*",
    "volatile int*": "i4*",
    "void*": "struct*",
    "Incomplete*": "struct*",
    "float**": "struct*",
    "Function*": "struct*",
}


def test_the_compiler_gives_the_types_of_parameters():
    source = f"""
        #include <cuda_fp16.h>
        #include <cuda/std/complex>
        typedef REAL Real;
        enum class Small : unsigned char {{}};
        enum Signed {{ below = -1 }};
        template <class U> struct Box {{ U held; }};
        struct Incomplete;
        using Function = int(int);
        extern "C" __global__ void f({", ".join(TYPES)}) {{}} // no newline"""
    assert probe(source, "f", errors_of) == [*map(parameter, TYPES.values())]


def test_the_types_of_the_manuals_kernel():
    names = {"__name__": "ring"}
    exec(manual_programs()["ring"], names)  # noqa: S102
    assert probe(names["SOURCE"], "ring", errors_of) == [*map(parameter, ["struct", "f4*", "i4"])]


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("a::plain", ["f4", "struct*", "i2"]),
        ("a::generic<double, 3>", ["f8*", "f8"]),
        ("a::variadic<int, float>", ["i4", "f4"]),
        ("(void (*)(float))a::overloaded", ["f4"]),
        ("hidden", ["u1"]),
    ],
)
def test_the_types_of_a_mangled_kernel(expression, expected):
    source = """
        namespace a {
        enum Mode : short {};
        template <class U> struct Same { using type = U; };
        __global__ void plain(float, int (*)(int), Mode) {}
        template <class U, int n> __global__ void generic(U*, typename Same<U>::type) {}
        template <class... U> __global__ void variadic(U...) {}
        __global__ void overloaded(int) {}
        __global__ void overloaded(float) {}
        }
        namespace { enum Hidden : unsigned char {}; }
        __global__ void hidden(Hidden) {}"""
    program = Program(source, "c++", ProgramOptions(arch="sm_90"))
    name = program.compile("cubin", name_expressions=[expression]).symbol_mapping[expression].decode()
    assert probe(source, name, errors_of) == [*map(parameter, expected)]


def test_a_kernel_of_unknown_types_needs_numpy_scalars():
    unknown = probe('namespace a { extern "C" __global__ void f(float) {} }', "f", errors_of)
    assert isinstance(unknown, Unknown)
    assert encode(np.float32(2), unknown, 4, "x") == struct.pack("f", 2)
    assert encode(array_of("f4"), unknown, 8, "a") == struct.pack("P", 64)
    for value in (2, 2.0, True, 2j):
        with pytest.raises(TypeError, match="cannot name the kernel.*pass a NumPy scalar"):
            encode(value, unknown, 4, "x")
    with pytest.raises(TypeError, match="of 8 bytes, but the kernel's parameter has 4"):
        encode(np.float64(2), unknown, 4, "x")


def array_of(dtype, step=1):
    return DeviceArray(64, np.dtype(dtype), (2, 1), (step * np.dtype(dtype).itemsize, 99))


PAIR = np.array([(1, 2)], "f4, f4")[0]


@pytest.mark.parametrize(
    "value, to, expected",
    [
        (2, "f4", ("f", 2)),
        (np.int32(2), "f4", ("f", 2)),
        (np.float64(1.5), "f4", ("f", 1.5)),
        (-np.inf, "f4", ("f", -np.inf)),
        (1 << 70, "f8", ("d", 2.0**70)),
        (1.5, "f2", ("e", 1.5)),
        (-2, "i4", ("i", -2)),
        (1e6, "i4", ("i", 1_000_000)),
        (np.float32(3), "u1", ("B", 3)),
        (np.int8(-1), "i8", ("q", -1)),
        ((1 << 64) - 1, "u8", ("Q", (1 << 64) - 1)),
        (np.True_, "i4", ("i", 1)),
        (1, "?", ("?", True)),
        (1 + 2j, "c8", ("ff", 1, 2)),
        (np.complex64(1 + 2j), "c16", ("dd", 1, 2)),
        (PAIR, "c8", ("ff", 1, 2)),
        (PAIR, "struct", ("ff", 1, 2)),
        (None, "f4*", ("P", 0)),
        (64, "f4*", ("P", 64)),
        (np.uint64(64), "f4*", ("P", 64)),
        *((array_of(dtype), "f4*", ("P", 64)) for dtype in ("f4", "c8", "f4, f4")),
        *((array_of("i4"), to, ("P", 64)) for to in ("u4*", "u1*", "struct*")),
    ],
)
def test_a_raw_argument_takes_the_type_of_its_parameter(value, to, expected):
    assert encode(value, parameter(to), struct.calcsize(expected[0]), "x") == struct.pack(*expected)


@pytest.mark.parametrize(
    "value, to, size, error, message",
    [
        (2.5, "i4", 4, ValueError, "round it first"),
        (np.nan, "i4", 4, ValueError, "is an integer"),
        (1 << 31, "i4", 4, OverflowError, "out of range"),
        (2.0**63, "i8", 8, OverflowError, "out of range"),
        (np.int32(-1), "u4", 4, OverflowError, "out of range"),
        (2, "?", 1, OverflowError, "out of range"),
        (1e39, "f4", 4, OverflowError, "out of range"),
        (70_000, "f2", 2, OverflowError, "out of range"),
        (1 << 1024, "f8", 8, OverflowError, "out of range"),
        (1e39j, "c8", 8, OverflowError, "out of range"),
        (-1, "f4*", 8, OverflowError, "out of range"),
        *((value, "f8", 8, TypeError, "is a number") for value in (array_of("f8"), None, 2j, PAIR, [1])),
        *((value, "f8*", 8, TypeError, "is a pointer") for value in (2.0, True, np.float64(2), PAIR)),
        *((value, "struct", 8, TypeError, "is a struct") for value in (2, np.float64(2), array_of("f8"))),
        (2.0, "c8", 8, TypeError, "is a pair of reals"),
        (np.int32(0), "f4*", 8, TypeError, "a numpy.int32, of 4 bytes"),
        (PAIR, "struct", 16, TypeError, "of 8 bytes"),
        (array_of("f8"), "f4*", 8, TypeError, "array of float64, but .* points to float32"),
        (array_of("i4"), "f4*", 8, TypeError, "array of int32"),
        (array_of("f4", step=2), "f4*", 8, ValueError, "not contiguous"),
    ],
)
def test_a_raw_argument_that_does_not_fit_is_refused(value, to, size, error, message):
    with pytest.raises(error, match=f"^argument 1 is.*{message}"):
        encode(value, parameter(to), size, "argument 1")
