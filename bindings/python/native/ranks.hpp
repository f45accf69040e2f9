#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "comm/communicator.hpp"

namespace lapilli::python {

struct Ranks {
  /// Null without MPI. It works through a duplicate of an mpi4py communicator, so the module needs
  /// no MPI of its own, and suits whichever one mpi4py has.
  std::shared_ptr<Communicator> communicator;
};

/// Takes the place of a collective call that this rank could not start.
void share_failure(const Ranks& ranks, nanobind::handle error);

}  // namespace lapilli::python
