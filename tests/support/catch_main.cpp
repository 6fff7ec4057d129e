// Version 2 of Catch2 is a header, whose main has to be compiled somewhere.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
