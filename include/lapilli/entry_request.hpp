#pragma once

// How the build of an H-matrix asks a GPU for entries. <lapilli/kernel.cuh> answers for a functor.

#include <cstdint>
#include <functional>

#include "lapilli/view.hpp"

namespace lapilli {

/// Some rows and columns of the matrix, by the caller's numbers. It may have none.
struct EntryRequest {
  const std::int32_t* rows;
  const std::int32_t* cols;
  std::int32_t row_count;
  std::int32_t col_count;
  /// Doubles, or for a complex matrix pairs of them, whatever the matrix's precision.
  void* entries;
  /// In entries.
  Index ld;
  Layout layout;
};

/// The requests, and all that they point to, lie on the current CUDA device.
struct EntryRequests {
  const EntryRequest* list;
  Index count;
  /// Of any one of them.
  Index most_entries;
  void* cuda_stream;
};

/// Starts work on the stream that fills the entries of a matrix of T.
template <Scalar T>
struct DeviceEntries {
  std::function<void(const EntryRequests&)> fill;
};

}  // namespace lapilli
