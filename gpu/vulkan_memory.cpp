#define VK_NO_PROTOTYPES
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda_support.hpp"
#include "mapped_memory.hpp"

namespace dcgn::detail {
namespace {

constexpr const char* driverAdvice =
    "NVIDIA's Vulkan driver comes in nvidia-vulkan-icd (Debian) or libnvidia-gl-<version> (Ubuntu) and needs "
    "libegl1; "
    "in a container, add graphics to NVIDIA_DRIVER_CAPABILITIES";

void checkVulkan(VkResult result, const char* action) {
  if (result != VK_SUCCESS)
    throw std::runtime_error(fmt::format("{} (Vulkan error {})", action, static_cast<int>(result)));
}

template <class Struct>
Struct blank(VkStructureType type, void* next = nullptr) {
  Struct value{};
  value.sType = type;
  value.pNext = next;
  return value;
}

/// Loaded at run time, so that programs start without it. It lives until the process ends, since
/// buffers may.
class Vulkan {
 public:
  Vulkan() {
    void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
    if (loader != nullptr)
      find_ = reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
    if (find_ == nullptr)
      throw std::runtime_error("the Vulkan loader, libvulkan.so.1, is missing; install libvulkan1");
    auto application = blank<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_1;
    auto request = blank<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    request.pApplicationInfo = &application;
    checkVulkan(function<PFN_vkCreateInstance>("vkCreateInstance")(&request, nullptr, &instance_),
                fmt::format("Vulkan finds no driver: {}", driverAdvice).c_str());
  }

  template <class Function>
  Function function(const char* name) const {
    const auto found = reinterpret_cast<Function>(find_(instance_, name));
    if (found == nullptr) throw std::runtime_error(fmt::format("Vulkan lacks {}: {}", name, driverAdvice));
    return found;
  }

  VkInstance instance() const { return instance_; }

 private:
  PFN_vkGetInstanceProcAddr find_ = nullptr;
  VkInstance instance_ = nullptr;
};

#define DCGN_VK(vulkan, name) (vulkan).function<PFN_##name>(#name)

VkPhysicalDevice findGpu(const Vulkan& vulkan, int device) {
  cudaDeviceProp wanted{};
  checkCuda(cudaGetDeviceProperties(&wanted, device), "cudaGetDeviceProperties");
  const auto enumerate = DCGN_VK(vulkan, vkEnumeratePhysicalDevices);
  std::uint32_t count = 0;
  if (enumerate(vulkan.instance(), &count, nullptr) != VK_SUCCESS) count = 0;
  std::vector<VkPhysicalDevice> gpus(count);
  if (count != 0)
    checkVulkan(enumerate(vulkan.instance(), &count, gpus.data()), "Vulkan could not list the GPUs");
  for (VkPhysicalDevice gpu : gpus) {
    auto identity = blank<VkPhysicalDeviceIDProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    auto properties =
        blank<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &identity);
    DCGN_VK(vulkan, vkGetPhysicalDeviceProperties2)(gpu, &properties);
    if (std::memcmp(identity.deviceUUID, wanted.uuid.bytes, VK_UUID_SIZE) == 0) return gpu;
  }
  throw std::runtime_error(fmt::format("Vulkan does not list device {}: {}", device, driverAdvice));
}

std::uint32_t findMappableType(const Vulkan& vulkan, VkPhysicalDevice gpu) {
  constexpr VkMemoryPropertyFlags needed = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT |
                                           VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory{};
  DCGN_VK(vulkan, vkGetPhysicalDeviceMemoryProperties)(gpu, &memory);
  for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type)
    if ((memory.memoryTypes[type].propertyFlags & needed) == needed) return type;
  throw std::runtime_error(
      "the GPU offers no device memory that the CPU can map; enable resizable BAR in the firmware");
}

struct VulkanGpu {
  const Vulkan* vulkan;
  VkDevice handle;
  std::uint32_t memoryType;
};

/// Never destroyed, since buffers may outlive this file's statics.
struct OpenGpus {
  std::mutex mutex;
  std::map<int, VulkanGpu> byDevice;
  bool closed = false;
};

OpenGpus& openGpus() {
  static auto* const gpus = new OpenGpus;
  return *gpus;
}

/// The driver's exit handlers come next. They crash in a child, which has none of the driver's threads, and
/// can damage the heap if a device still has memory.
void closeVulkan() {
  OpenGpus& gpus = openGpus();
  const std::lock_guard lock(gpus.mutex);
  if (std::exchange(gpus.closed, true)) return;
  for (const auto& [device, gpu] : gpus.byDevice) DCGN_VK(*gpu.vulkan, vkDestroyDevice)(gpu.handle, nullptr);
  const Vulkan& vulkan = *gpus.byDevice.begin()->second.vulkan;
  DCGN_VK(vulkan, vkDestroyInstance)(vulkan.instance(), nullptr);
}

VulkanGpu openGpu(int device) {
  OpenGpus& gpus = openGpus();
  const std::lock_guard lock(gpus.mutex);
  if (gpus.closed) throw NoRoomToMap("the program is exiting, and Vulkan has ended");
  if (const auto known = gpus.byDevice.find(device); known != gpus.byDevice.end()) return known->second;
  static const Vulkan vulkan;
  VkPhysicalDevice gpu = findGpu(vulkan, device);
  VulkanGpu result{&vulkan, nullptr, findMappableType(vulkan, gpu)};
  // A device must have a queue, though nothing is ever submitted to it.
  const float priority = 0;
  auto queue = blank<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  const char* const extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
  auto request = blank<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  request.queueCreateInfoCount = 1;
  request.pQueueCreateInfos = &queue;
  request.enabledExtensionCount = 1;
  request.ppEnabledExtensionNames = &extension;
  checkVulkan(DCGN_VK(vulkan, vkCreateDevice)(gpu, &request, nullptr, &result.handle),
              "Vulkan could not open the GPU");
  closeAtExit(closeVulkan);
  return gpus.byDevice[device] = result;
}

/// One allocation under both of its names. Each step's resource is released if a later one fails.
class Mapping {
 public:
  explicit Mapping(int device)
      : context_(device), gpu_(openGpu(device)), free_(DCGN_VK(*gpu_.vulkan, vkFreeMemory)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  ~Mapping() {
    if (isForkedChild()) return;
    if (device_ != nullptr) releaseOn(context_, "cudaFree", [&] { return cudaFree(device_); });
    if (imported_ != nullptr)
      releaseOn(context_, "releasing Vulkan's memory", [&] { return cudaDestroyExternalMemory(imported_); });
    const std::lock_guard lock(openGpus().mutex);
    if (!openGpus().closed) free_(gpu_.handle, memory_, nullptr);
  }

  char* allocate(std::size_t bytes) {
    auto exportable = blank<VkExportMemoryAllocateInfo>(VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    exportable.handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    auto request = blank<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exportable);
    request.allocationSize = bytes;
    request.memoryTypeIndex = gpu_.memoryType;
    void* host = nullptr;
    if (DCGN_VK(*gpu_.vulkan, vkAllocateMemory)(gpu_.handle, &request, nullptr, &memory_) != VK_SUCCESS ||
        DCGN_VK(*gpu_.vulkan, vkMapMemory)(gpu_.handle, memory_, 0, VK_WHOLE_SIZE, 0, &host) != VK_SUCCESS)
      throw NoRoomToMap(
          fmt::format("no room for {} bytes in the GPU's BAR1 window; see nvidia-smi -q -d MEMORY", bytes));
    return static_cast<char*>(host);
  }

  char* importToCuda(std::size_t bytes) {
    auto request = blank<VkMemoryGetFdInfoKHR>(VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR);
    request.memory = memory_;
    request.handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    cudaExternalMemoryHandleDesc descriptor{};
    descriptor.type = cudaExternalMemoryHandleTypeOpaqueFd;
    descriptor.size = bytes;
    checkVulkan(DCGN_VK(*gpu_.vulkan, vkGetMemoryFdKHR)(gpu_.handle, &request, &descriptor.handle.fd),
                "Vulkan could not export memory");
    const cudaError_t result = cudaImportExternalMemory(&imported_, &descriptor);
    if (result != cudaSuccess) close(descriptor.handle.fd);  // on success CUDA owns it
    checkCuda(result, "importing Vulkan's memory");
    cudaExternalMemoryBufferDesc whole{};
    whole.size = bytes;
    checkCuda(cudaExternalMemoryGetMappedBuffer(&device_, imported_, &whole), "mapping Vulkan's memory");
    return static_cast<char*>(device_);
  }

 private:
  Context context_;
  VulkanGpu gpu_;
  PFN_vkFreeMemory free_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  cudaExternalMemory_t imported_ = nullptr;
  void* device_ = nullptr;
};

}  // namespace

MappedMemory allocateThroughVulkan(int device, std::size_t bytes) {
  constexpr std::size_t pageBytes = std::size_t{64} << 10;
  bytes = (bytes + pageBytes - 1) / pageBytes * pageBytes;
  const DeviceScope scope(device);
  const auto mapping = std::make_shared<Mapping>(device);
  char* host = mapping->allocate(bytes);
  return {Allocation(mapping, host), Allocation(mapping, mapping->importToCuda(bytes))};
}

}  // namespace dcgn::detail
