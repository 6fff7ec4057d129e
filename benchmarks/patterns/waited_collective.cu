#include "harness/launch.cuh"
#include "patterns/waited_collective.hpp"

template bench::Times bench::Job::play(const WaitedCollective&, Rounds, int);
