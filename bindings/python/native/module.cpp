#include "bind.hpp"

NB_MODULE(_native, module) {
  using namespace lapilli::python;
  // A daemon thread's context outlives the interpreter, which is no reason to print.
  nanobind::set_leak_warnings(false);
  translate_errors();
  bind_ranks(module);
  bind_session(module);
  bind_operand(module);
  bind_dlpack(module);
  bind_call(module);
  bind_routines(module);
  bind_blocks(module);
  bind_krylov(module);
  bind_hmatrix(module);
  bind_electrostatics(module);
  bind_xla(module);
}
