// For builds without CUDA, whose runtimes have no GPUs.
#include "device.hpp"

namespace dcgn::flow::detail {

Devices devicesOf(Runtime& /*runtime*/) { return {}; }

}  // namespace dcgn::flow::detail
