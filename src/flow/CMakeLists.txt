# The dataflow layer. It uses only the library's installed headers, and MPI between engines.

add_library(dcgn_flow
  address.cpp block.cpp budget.cpp channel.cpp checks.cpp cpu_worker.cpp dot.cpp
  engine.cpp firing.cpp gpu_worker.cpp graph.cpp invocation.cpp lifetime.cpp link.cpp
  link_worker.cpp mailbox.cpp pool.cpp post_office.cpp scheduler.cpp sticky.cpp
  store.cpp task.cpp template.cpp)
add_library(dcgn::flow ALIAS dcgn_flow)
if(DCGN_HAS_CUDA)
  set(gpu ${PROJECT_SOURCE_DIR}/gpu/flow)
  target_sources(dcgn_flow PRIVATE ${gpu}/cuda_copies.cpp ${gpu}/cuda_device.cpp ${gpu}/launch_queue.cpp
                                   ${gpu}/upload_kernel.cu)
  if(BUILD_SHARED_LIBS)
    set_target_properties(dcgn_flow PROPERTIES CUDA_RUNTIME_LIBRARY Shared) # as the library's is
  endif()
else()
  target_sources(dcgn_flow PRIVATE no_device.cpp)
endif()
target_include_directories(dcgn_flow PRIVATE ..)
target_link_libraries(dcgn_flow
  PUBLIC dcgn::dcgn
  PRIVATE $<BUILD_INTERFACE:Boost::headers> MPI::MPI_CXX Threads::Threads fmt::fmt)
set_target_properties(dcgn_flow PROPERTIES
  EXPORT_NAME flow POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL ""
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
dcgn_enable_warnings(dcgn_flow)

if(DCGN_INSTALL)
  install(TARGETS dcgn_flow EXPORT dcgnTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
elseif(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(dcgn_flow PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
