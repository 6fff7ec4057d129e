# The Fortran module. It is a static library in any build, which keeps libgfortran out of libdcgn.so.

# The folder of the compiler's header has others, which are not for the C++ compiler.
file(CONFIGURE OUTPUT ISO_Fortran_binding.h CONTENT "#include \"@DCGN_FORTRAN_BINDING@\"\n" @ONLY)

# Each enumerator of the C header becomes a parameter.
set(header ${PROJECT_SOURCE_DIR}/include/dcgn/dcgn.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(STRINGS ${header} lines REGEX "^enum |^  DCGN_[A-Z0-9_]+ = ")
set(constants "")
foreach(line IN LISTS lines)
  if(line MATCHES "^enum (dcgn_datatype|dcgn_op)s ")
    set(type ${CMAKE_MATCH_1})
  elseif(line MATCHES "^enum ")
    set(type "")
  elseif(NOT type)
    string(REGEX REPLACE "  (.*)," "integer(c_int), parameter :: \\1\n" line "${line}")
    string(APPEND constants "${line}")
  else()
    string(REGEX REPLACE "= ([0-9]+)" "= ${type}(\\1)" line "${line}")
    string(REGEX REPLACE "  (.*)," "type(${type}), parameter :: \\1\n" line "${line}")
    string(APPEND constants "${line}")
  endif()
endforeach()
file(CONFIGURE OUTPUT dcgn_constants.inc CONTENT "${constants}")

set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(dcgn_fortran STATIC dcgn_types.f90 dcgn_calls.f90 dcgn_flaws.f90 dcgn_blocking.f90 dcgn_nonblocking.f90
                                dcgn_logicals.f90 dcgn.f90 arguments.cpp calls.cpp buffer_calls.cpp flaws.cpp)
add_library(dcgn::fortran ALIAS dcgn_fortran)
target_include_directories(dcgn_fortran PUBLIC $<BUILD_INTERFACE:${modules}> PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(dcgn_fortran SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_property(SOURCE flaws.cpp PROPERTY COMPILE_DEFINITIONS DCGN_GFORTRAN=$<Fortran_COMPILER_ID:GNU>)
target_link_libraries(dcgn_fortran PUBLIC dcgn::dcgn PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
set_target_properties(dcgn_fortran PROPERTIES
  EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON Fortran_MODULE_DIRECTORY ${modules})
dcgn_enable_warnings(dcgn_fortran)

# So that a Fortran project links the same name as any other. dcgnConfig.cmake does this for an installation.
if(parent_has_fortran)
  target_link_libraries(dcgn INTERFACE $<BUILD_INTERFACE:dcgn_fortran>)
endif()

if(DCGN_INSTALL)
  set(installed_modules ${CMAKE_INSTALL_INCLUDEDIR}/dcgn/fortran)
  install(TARGETS dcgn_fortran EXPORT dcgnTargets INCLUDES DESTINATION ${installed_modules})
  install(DIRECTORY ${modules}/ DESTINATION ${installed_modules} FILES_MATCHING PATTERN "*.mod")
endif()
