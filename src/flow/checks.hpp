#pragma once

#include "model.hpp"

namespace dcgn::flow::detail {

/// Refuses a graph that could not run, and works out each task's arguments, iteration port and fit GPUs.
void prepare(GraphState& graph);

}  // namespace dcgn::flow::detail
