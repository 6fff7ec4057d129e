// Each kind of slot has its own .cu file, so that they compile side by side.
#pragma once

#include <dcgn/dcgn.hpp>

#include "ranks/task.hpp"

namespace ranks {

void launchGrids(dcgn::Gpu& gpu, const Task& task, int threads);
void launchFullGrids(dcgn::Gpu& gpu, const Task& task, int threads);
void launchBlocks(dcgn::Gpu& gpu, const Task& task, int threads);
void launchWarps(dcgn::Gpu& gpu, const Task& task, int threads);
void launchThreads(dcgn::Gpu& gpu, const Task& task, int threads);

// The shapes above spread a few slots over as many blocks. These put them in one block, or one warp.
void launchPackedWarps(dcgn::Gpu& gpu, const Task& task, int threads);
void launchPackedThreads(dcgn::Gpu& gpu, const Task& task, int threads);

}  // namespace ranks
