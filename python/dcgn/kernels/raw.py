"""A cupy.RawKernel with its arguments."""

from __future__ import annotations

import contextlib
import struct
from typing import Any

import numpy as np

from .. import _core
from .._interchange import DeviceArray
from .loading import function_for, loading
from .parameters import Parameter, Unknown, parameters_of


def _element(dtype: np.dtype[Any]) -> tuple[bool, int]:
    """What an array and a pointer must agree on. A complex number is two reals, and signs do not count."""
    return dtype.kind in "fc", dtype.itemsize // (2 if dtype.kind == "c" else 1)


def _check_array(array: DeviceArray, target: np.dtype[Any] | None, name: str) -> None:
    if not (array.is_contiguous("C") or array.is_contiguous("F")):
        raise ValueError(f"{name} is not contiguous, but the kernel gets only its address; pass a copy")
    if target is None or target.char in "bB" or array.dtype.kind not in "biufc":
        return
    if _element(array.dtype) != _element(target):
        raise TypeError(
            f"{name} is an array of {array.dtype}, but the kernel's parameter points to {target}; convert it with "
            "astype, or keep its bytes with view"
        )


def _converted(value: complex, to: np.dtype[Any], name: str) -> bytes:
    if to.kind in "fc":
        with contextlib.suppress(OverflowError, FloatingPointError), np.errstate(all="ignore", over="raise"):
            return bytes(to.type(value).tobytes())
    elif isinstance(value, float) and not value.is_integer():
        raise ValueError(
            f"{name} is {value}, but the kernel's parameter is an integer ({to}); round it first"
        )
    else:
        least, most = (0, 1) if to.kind == "b" else (np.iinfo(to).min, np.iinfo(to).max)
        if least <= value.real <= most:
            return bytes(to.type(int(value.real)).tobytes())
    raise OverflowError(f"{name} is {value}, which is out of range for the kernel's parameter ({to})")


def encode(value: object, parameter: Parameter | Unknown, size: int, name: str) -> bytes:
    """The bytes for a parameter of that type and size. A number is converted; anything else must fit as it is."""
    data, number = None, value
    if isinstance(value, DeviceArray):
        data, kind = struct.pack("P", value.address), "an array"
    elif value is None:
        data, kind = struct.pack("P", 0), "None"
    elif isinstance(value, np.generic):
        data, kind = value.tobytes(), f"a numpy.{type(value).__name__}"
        number = value.item() if value.dtype.kind in "biufc" else None
    else:
        kind = f"a Python {type(value).__name__}"
    is_record = isinstance(value, np.generic) and value.dtype.kind == "V"

    target = None
    if isinstance(parameter, Unknown):
        fits = data is not None
        wanted = (
            f"has an unknown type, since {parameter.reason}; pass a NumPy scalar of that type, such as "
            "numpy.float32(2), or an array on the GPU"
        )
    elif parameter.is_pointer:
        is_address = isinstance(number, int) and not isinstance(number, bool)
        if is_address and isinstance(value, int):
            return _converted(value, np.dtype(np.uintp), name)
        fits, target = is_address or value is None or isinstance(value, DeviceArray), parameter.number
        wanted = "is a pointer; pass an array on the GPU, its address or None"
    elif parameter.number is None:
        fits, wanted = is_record, "is a struct; pass a NumPy record with its layout"
    elif parameter.number.kind == "c":
        if isinstance(number, complex):
            return _converted(number, parameter.number, name)
        fits, wanted = is_record, "is a pair of reals; pass complex(x, y) or a NumPy record"
    else:
        if isinstance(number, (int, float)):
            return _converted(number, parameter.number, name)
        fits, wanted = False, f"is a number ({parameter.number}); pass an int or a float"

    if not fits or data is None:
        raise TypeError(f"{name} is {kind}, but the kernel's parameter {wanted}")
    if len(data) != size:
        raise TypeError(f"{name} is {kind}, of {len(data)} bytes, but the kernel's parameter has {size}")
    if isinstance(value, DeviceArray):
        _check_array(value, target, name)
    return data


class RawKernelCall:
    def __init__(self, gpu: _core.Gpu, kernel: Any, arguments: list[object]) -> None:
        import cupy

        def load() -> int:
            with cupy.cuda.Device(gpu.device), loading(gpu, kernel.name):
                return int(kernel.kernel.ptr)

        self._name = kernel.name
        self._arguments = arguments
        self.function = function_for(gpu, kernel, load)
        if self.function.parameter_bytes[:1] != [_core._SLOTS_BYTES]:
            raise TypeError(f"the first parameter of {self._name} must be a dcgn::Slots")
        self._parameters = parameters_of(kernel, gpu.device) if self.function.parameter_bytes[1:] else []

    def values(self) -> list[bytes]:
        sizes = self.function.parameter_bytes[1:]
        if len(self._arguments) != len(sizes):
            raise TypeError(
                f"{self._name} takes {len(sizes)} arguments after the slots, but got {len(self._arguments)}; pass "
                "them one by one, and leave out the slots"
            )
        found = self._parameters
        return [
            encode(
                value,
                found if isinstance(found, Unknown) else found[n],
                size,
                f"argument {n} of {self._name}",
            )
            for n, (value, size) in enumerate(zip(self._arguments, sizes), 1)
        ]
