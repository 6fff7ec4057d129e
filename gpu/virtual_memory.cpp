// Device memory from the driver's virtual memory calls. Unlike cudaMalloc, they go on while another thread
// waits for a kernel in cudaFree or cudaMemcpy.
#include "cuda_parts.hpp"
#include "cuda_support.hpp"

#define DCGN_DRIVER(name, ...) driverFunction<decltype(name)>(#name)(__VA_ARGS__)

namespace dcgn::detail {
namespace {

/// Its mappings keep their pages, and outlive a cudaDeviceReset.
class AddressRange {
 public:
  AddressRange(int device, CUdeviceptr start, std::size_t bytes)
      : device_(device), start_(start), bytes_(bytes) {}
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;

  ~AddressRange() {
    if (isForkedChild() || cudaHasShutDown()) return;
    if ((mapped_ != 0 && DCGN_DRIVER(cuMemUnmap, start_, mapped_) != CUDA_SUCCESS) ||
        DCGN_DRIVER(cuMemAddressFree, start_, bytes_) != CUDA_SUCCESS)
      warn("CUDA refuses to free device memory");
  }

  void grow(std::size_t total) {
    const DeviceScope scope(device_);
    const std::size_t bytes = total - mapped_;
    const CUdeviceptr first = start_ + mapped_;
    const auto check = [&](CUresult result) {
      if (const char* text = nullptr; result != CUDA_SUCCESS)
        throw std::runtime_error(fmt::format(
            "allocating {} bytes on device {}: {}", bytes, device_,
            DCGN_DRIVER(cuGetErrorString, result, &text) == CUDA_SUCCESS ? text : "unknown error"));
    };
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device_;
    CUmemGenericAllocationHandle pages = 0;
    check(DCGN_DRIVER(cuMemCreate, &pages, bytes, &properties, 0));
    const CUresult mapping = DCGN_DRIVER(cuMemMap, first, bytes, 0, pages, 0);
    if (mapping == CUDA_SUCCESS) mapped_ = total;
    check(DCGN_DRIVER(cuMemRelease, pages));
    check(mapping);
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check(DCGN_DRIVER(cuMemSetAccess, first, bytes, &access, 1));
  }

 private:
  int device_;
  CUdeviceptr start_;
  std::size_t bytes_, mapped_ = 0;
};

}  // namespace

std::optional<GrowingMemory> reserveVirtual(int device, std::size_t bytes) {
  const DeviceScope scope(device);
  int isSupported = 0;
  CUdeviceptr start = 0;
  if (DCGN_DRIVER(cuDeviceGetAttribute, &isSupported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                  device) != CUDA_SUCCESS ||
      isSupported == 0 || DCGN_DRIVER(cuMemAddressReserve, &start, bytes, 0, 0, 0) != CUDA_SUCCESS)
    return std::nullopt;
  const auto range = std::make_shared<AddressRange>(device, start, bytes);
  return GrowingMemory{Allocation(range, toAddress(start)),
                       [range](std::size_t total) { range->grow(total); }};
}

}  // namespace dcgn::detail
