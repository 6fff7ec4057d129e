# What `cmake --install` puts in place for find_package(dcgn).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dcgn)
install(TARGETS dcgn EXPORT dcgnTargets)
install(DIRECTORY include/dcgn DESTINATION include)
install(EXPORT dcgnTargets NAMESPACE dcgn:: DESTINATION ${package_dir})
configure_package_config_file(cmake/dcgnConfig.cmake.in dcgnConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(dcgnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/dcgnConfig.cmake ${PROJECT_BINARY_DIR}/dcgnConfigVersion.cmake
        DESTINATION ${package_dir})
