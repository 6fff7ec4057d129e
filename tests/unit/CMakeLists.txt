dcgn_add_program(unit_tests communicator_table_tests.cpp host_packets_tests.cpp layout_tests.cpp
                 ll_packets_tests.cpp matching_tests.cpp protocol_tests.cpp reader_tests.cpp request_tests.cpp
                 settings_tests.cpp table_tests.cpp)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_tests PRIVATE dcgn_catch_main Boost::headers Threads::Threads)
dcgn_add_test(NAME unit PROCESSES 0 COMMAND unit_tests)
