# The library with host threads in place of a GPU.
add_library(dcgn_mock_gpu STATIC $<TARGET_OBJECTS:dcgn_host> fake_gpus.cpp team.cpp)
target_include_directories(dcgn_mock_gpu PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(dcgn_mock_gpu PRIVATE ${DCGN_LINK_LIBRARIES} fmt::fmt)
dcgn_enable_warnings(dcgn_mock_gpu)
