dcgn_add_program(unit_tests cartesian_tests.cpp communicator_table_tests.cpp host_packets_tests.cpp layout_tests.cpp
                 ll_packets_tests.cpp matching_tests.cpp protocol_tests.cpp reader_tests.cpp request_tests.cpp
                 settings_tests.cpp table_tests.cpp)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_tests PRIVATE dcgn_catch_main Boost::headers Threads::Threads)
dcgn_add_test(NAME unit PROCESSES 0 COMMAND unit_tests)

add_mock_gpu_program(mesh_tests mesh_tests.cpp)
dcgn_add_test(NAME mesh PROCESSES 2 COMMAND mesh_tests --order decl)
dcgn_add_test(NAME mesh.bad-extents PROCESSES 0 COMMAND mesh_tests bad-extents
              FAILS_WITH "cartesian: the given extents multiply to 3, which makes no mesh of 4 ranks")
dcgn_add_test(NAME mesh.bad-stream-extents PROCESSES 0 COMMAND mesh_tests bad-stream-extents
              FAILS_WITH "cartesian: extent -1 is negative")
dcgn_add_test(NAME mesh.snippets PROCESSES 0
              COMMAND ${PROJECT_SOURCE_DIR}/tests/embedding/check_snippets.py ${PROJECT_SOURCE_DIR} docs/stencils.md)
