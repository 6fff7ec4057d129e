// What the scenes need of a GPU; cuda.cu and mock_gpu.cpp supply it.
#pragma once

#include <string>
#include <thread>

#include "hangs/scenes.hpp"

namespace hangs {

/// An empty `kind` is the usual one.
void launchOnSlots(dcgn::Gpu& gpu, Scene scene, const std::string& kind);
/// A CPU rank calls this before it plays, and joins the thread, if any, afterwards.
std::thread useGpuMeanwhile(dcgn::Gpu& gpu, Scene scene);

}  // namespace hangs
