#pragma once

#include <memory>

#include "comm/communicator.hpp"

namespace lapilli {

/// The types of `lapilli_start_mpi` and `lapilli_end_mpi` in the library for MPI. They return
/// whether they succeeded.
using StartMpi = bool(std::shared_ptr<Communicator>* world);
using EndMpi = bool();

}  // namespace lapilli
