// The engine's threads. Each returns once the core is stopping and its own work is done.
#pragma once

#include "model.hpp"

namespace dcgn::flow::detail {

void serveCpu(Core& core);
void serveGpu(Core& core, int gpu);
/// The channels to and from other engines. It sleeps until there is one.
void serveLinks(Core& core);

}  // namespace dcgn::flow::detail
