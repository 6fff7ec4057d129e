#pragma once

#include "double/team.hpp"

namespace dcgn::test {

bool isShared(const void* address);

/// The fake devices' only kernel. It returns when all of its threads have.
void teamKernel(Slots slots, int threadsPerSlot, std::function<void(TeamComm&)> body);

}  // namespace dcgn::test
