# The library with host threads in place of a GPU.
add_library(dcgn_double STATIC $<TARGET_OBJECTS:dcgn_host> fake_gpus.cpp team.cpp)
target_include_directories(dcgn_double PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(dcgn_double PRIVATE ${DCGN_LINK_LIBRARIES} fmt::fmt)
dcgn_enable_warnings(dcgn_double)
