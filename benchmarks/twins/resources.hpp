// What the twins hold of CUDA and MPI.
#pragma once

#include <cuda_runtime_api.h>
#include <mpi.h>

#include "support/mpi_check.hpp"
#include "support/pinned.hpp"
#include "support/stream.hpp"

namespace samples {

class Event {
 public:
  Event() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event"); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { check(cudaEventDestroy(event_), "destroying an event"); }

  void record(const Stream& stream) const {
    check(cudaEventRecord(event_, stream.get()), "recording an event");
  }
  void await() const { check(cudaEventSynchronize(event_), "work on the GPU"); }
  /// Later work on the stream waits for the event, but the host does not.
  void precede(const Stream& stream) const {
    check(cudaStreamWaitEvent(stream.get(), event_), "ordering two streams");
  }

 private:
  cudaEvent_t event_ = nullptr;
};

/// A run of values as one MPI element, which keeps the counts of large messages within an int.
class RowType {
 public:
  RowType(int length, MPI_Datatype value) {
    checkMpi(MPI_Type_contiguous(length, value, &type_), "MPI_Type_contiguous");
    checkMpi(MPI_Type_commit(&type_), "MPI_Type_commit");
  }
  RowType(const RowType&) = delete;
  RowType& operator=(const RowType&) = delete;
  ~RowType() { checkMpi(MPI_Type_free(&type_), "MPI_Type_free"); }

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace samples
