"""The types of a RawKernel's parameters, of which the driver knows only the sizes.

The kernel's source is compiled with a probe after it, which fails with an error that lists the types. So the compiler
stops before it generates code, and nothing is loaded on the device.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Parameter(NamedTuple):
    is_pointer: bool
    number: np.dtype[Any] | None  # its type, or what it points to; None for any that is no number


class Unknown(NamedTuple):
    """Stands for a parameter whose type cannot be found."""

    reason: str


_NUMBERS = {
    "bool": "?",
    "signed char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned": "I",
    "long": "l",
    "unsigned long": "L",
    "long long": "q",
    "unsigned long long": "Q",
    "__half": "e",
    "float": "f",
    "double": "d",
    "float2": "F",
    "double2": "D",
}
_POINTER = 1000

# A number's code is the character of its NumPy type, and any other type's is 0. A pointer adds _POINTER. The names are
# long so that the source's macros leave them alone.
_PROBE = """

struct __half;
namespace dcgnProbe {
template <int dcgnN> struct dcgnIs { static constexpr int dcgnValue = dcgnN; };
template <class dcgnT, class = void> struct dcgnCode : dcgnIs<0> {};
$NUMBERS
template <> struct dcgnCode<char> : dcgnIs<(char(-1) < 0 ? 'b' : 'B')> {};

template <bool> struct dcgnIf {};
template <> struct dcgnIf<true> { using dcgnVoid = void; };
template <class dcgnT>
struct dcgnCode<dcgnT, typename dcgnIf<__is_enum(dcgnT)>::dcgnVoid> : dcgnCode<__underlying_type(dcgnT)> {};
template <template <class> class dcgnT>
struct dcgnCode<dcgnT<float>, decltype(void(static_cast<dcgnT<float>*>(nullptr)->imag()))> : dcgnIs<'F'> {};
template <template <class> class dcgnT>
struct dcgnCode<dcgnT<double>, decltype(void(static_cast<dcgnT<double>*>(nullptr)->imag()))> : dcgnIs<'D'> {};

template <class dcgnT> dcgnCode<dcgnT> dcgnTarget(const volatile dcgnT*);
dcgnIs<0> dcgnTarget(...);
template <class dcgnT> struct dcgnParameter : dcgnCode<dcgnT> {};
template <class dcgnT>
struct dcgnParameter<dcgnT*> : dcgnIs<$POINTER + decltype(dcgnTarget(static_cast<dcgnT*>(nullptr)))::dcgnValue> {};

template <int... dcgnCodes> struct dcgnReport { static_assert(sizeof...(dcgnCodes) == -1, "the types"); };
template <class> struct dcgnKernel;
template <class... dcgnT> struct dcgnKernel<void(dcgnT...)> : dcgnReport<dcgnParameter<dcgnT>::dcgnValue...> {};
}
""".replace("$POINTER", str(_POINTER)).replace(
    "$NUMBERS",
    "\n".join(f"template <> struct dcgnCode<{name}> : dcgnIs<'{c}'> {{}};" for name, c in _NUMBERS.items()),
)


def _demangled(name: str) -> str | None:
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.POINTER(ctypes.c_char)
    text = demangle(name.encode(), None, None, None)
    if not text:
        return None
    result = ctypes.string_at(text).decode()
    ctypes.CDLL(None).free(text)
    return result


def _function_type(name: str) -> str:
    """In C++. A mangled name, which is all that RawModule.get_function keeps, ends with the parameters."""
    text = _demangled(name) if name.startswith("_Z") else None
    if text is None:
        return f"decltype({name})"
    text = text.replace("(anonymous namespace)::", "")
    start = max(i for i, c in enumerate(text) if c == "(" and text.count("(", i) == text.count(")", i))
    return "void" + text[start:]


def probe(code: str, name: str, errors_of: Callable[[str], str]) -> list[Parameter] | Unknown:
    """`errors_of` compiles a source as the kernel's own is compiled, and returns the compiler's messages."""
    errors = errors_of(f"{code}{_PROBE}template struct dcgnProbe::dcgnKernel<{_function_type(name)}>;\n")
    report = re.search(r"dcgnCodes=<([\d, ]+)>", errors)
    if report is None:
        return Unknown(
            "the compiler cannot name the kernel or its parameters' types at the end of the source"
        )
    codes = (divmod(int(each), _POINTER) for each in report[1].split(","))
    return [Parameter(bool(pointer), np.dtype(chr(number)) if number else None) for pointer, number in codes]


_found: dict[tuple[object, ...], list[Parameter] | Unknown] = {}


def parameters_of(kernel: Any, device: int) -> list[Parameter] | Unknown:
    """Those of a cupy.RawKernel."""
    import cupy

    def errors_of(source: str) -> str:
        # Only the state for pickling has all of a kernel's settings.
        twin = cupy.RawKernel(source, kernel.name)
        twin.__setstate__({**kernel.__getstate__(), "code": source})
        try:
            with cupy.cuda.Device(device):
                twin.compile()
        except (cupy.cuda.compiler.CompileException, cupy.cuda.compiler.JitifyException) as error:
            return str(error)
        return ""

    if kernel.code is None:
        return Unknown("the kernel has no source")
    # RawModule.get_function makes another object each time.
    key = (kernel.code, kernel.name, kernel.options, kernel.backend, device)
    if key not in _found:
        _found[key] = probe(kernel.code, kernel.name, errors_of)
    return _found[key]
