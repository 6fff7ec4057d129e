// See blocks.cu.
#include "ranks/backends/kernel.cuh"

namespace ranks {

template void launchCase<collectives::BlocksFor<collectives::Case::halfPrecision>>(dcgn::Gpu&, const Task&,
                                                                                   const dcgn::Shape&);

}  // namespace ranks
