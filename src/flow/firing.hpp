// How blocks move through a graph and make its tasks ready. All of this needs the core's lock.
//
// A run's outputs enter their channels when it is started, marked pending. That keeps the order when runs
// overlap, and lets the GPU that makes a block queue its consumer at once. Others wait until it is finished.
#pragma once

#include "invocation.hpp"
#include "model.hpp"

namespace dcgn::flow::detail {

/// Puts in a block from outside the graph: from the program, or from another engine.
void submit(Channel& channel, BlockPtr block, int nice);
Entry take(Channel& channel);
void close(Channel& channel);
/// Drops what is in it and all that follows.
void abandon(Channel& channel);

/// Follows the making of a sticky port's channel. The program may have used other inlets by then.
void connectSticky(const Channel& sticky);

/// What a ready task's next run gets at that input.
const BlockState& nextBlock(const TaskState& task, const PortState& input);

/// Makes the task ready, not ready or ended, as its channels now say.
void refresh(TaskState& task);

/// Takes a ready task's inputs and queues its outputs. `where` is a GPU or theHost.
Invocation start(TaskState& task, int where);
/// Publishes the outputs. The graph may be gone afterwards.
void finish(Invocation& run);

void countFinished(GraphState& graph);

/// Empties the channels and wakes all who wait. Only the first reason counts.
void stop(GraphState& graph, const std::string& reason);

}  // namespace dcgn::flow::detail
