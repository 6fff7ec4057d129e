// Device memory from the driver's virtual memory calls. Unlike cudaMalloc, they go on while another thread
// waits for a kernel in cudaFree or cudaMemcpy.
#include "cuda_parts.hpp"
#include "cuda_support.hpp"

namespace dcgn::detail {

#define DCGN_DRIVER_SUCCEEDS(name, ...) (driverFunction<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

Allocation allocateVirtual(int device, std::size_t bytes) {
  const DeviceScope scope(device);
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle pages = 0;
  CUdeviceptr start = 0;
  if (!DCGN_DRIVER_SUCCEEDS(cuMemCreate, &pages, bytes, &properties, 0)) return nullptr;
  const bool isReserved = DCGN_DRIVER_SUCCEEDS(cuMemAddressReserve, &start, bytes, 0, 0, 0);
  const bool isMapped = isReserved && DCGN_DRIVER_SUCCEEDS(cuMemMap, start, bytes, 0, pages, 0);
  // The mapping keeps the pages, and outlives a cudaDeviceReset.
  const bool isOwned = DCGN_DRIVER_SUCCEEDS(cuMemRelease, pages);
  const Allocation memory(toAddress(start), [=](char*) {
    if (!isReserved || isForkedChild() || cudaHasShutDown()) return;
    if ((isMapped && !DCGN_DRIVER_SUCCEEDS(cuMemUnmap, start, bytes)) ||
        !DCGN_DRIVER_SUCCEEDS(cuMemAddressFree, start, bytes))
      warn("CUDA refuses to free device memory");
  });
  return isMapped && isOwned && DCGN_DRIVER_SUCCEEDS(cuMemSetAccess, start, bytes, &access, 1) ? memory
                                                                                               : nullptr;
}

#undef DCGN_DRIVER_SUCCEEDS

}  // namespace dcgn::detail
