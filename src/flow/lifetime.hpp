// Waiting on a graph from the program's threads, and ending it.
#pragma once

#include <functional>

#include "model.hpp"

namespace dcgn::flow::detail {

/// Waits until `ready`, and says whether that came in time. Throws if the graph is terminated, or if it has
/// not started and the wait has no end. `channel` is the one waited on, if any.
bool await(Lock& lock, GraphState& graph, Channel* channel, Seconds patience,
           const std::function<bool()>& ready);

/// Stops the graph. Outside a task's body, it also waits for the graph's runs and frees the bodies. So does
/// a CPU task that is `destroying` another graph, whose bodies may use its variables.
void terminate(const std::shared_ptr<GraphState>& graph, const char* reason, bool destroying);

}  // namespace dcgn::flow::detail
