#pragma once

#include <cstdint>
#include <dcgn/dcgn.hpp>

namespace bench {

/// Arithmetic wraps, so results are exact.
using Element = std::uint32_t;

enum class Operation { add, multiply };

constexpr int tileSide = 32;

/// Computes c from a and b, and waits. `side` is a multiple of tileSide.
void compute(const dcgn::Gpu& gpu, Operation operation, const Element* a, const Element* b, Element* c,
             int side);

}  // namespace bench
