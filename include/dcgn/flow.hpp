// Dataflow graphs of kernels and CPU functions. docs/dataflow.md is the manual.
#pragma once

#include "dcgn/flow/block.hpp"
#include "dcgn/flow/call.hpp"
#include "dcgn/flow/channel.hpp"
#include "dcgn/flow/engine.hpp"
#include "dcgn/flow/errors.hpp"
#include "dcgn/flow/graph.hpp"
#include "dcgn/flow/task.hpp"
#include "dcgn/flow/template.hpp"
#include "dcgn/flow/view.hpp"
