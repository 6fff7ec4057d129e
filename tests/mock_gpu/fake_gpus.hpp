#pragma once

#include "mock_gpu/team.hpp"

namespace dcgn::test {

bool isShared(const void* address);

}  // namespace dcgn::test
