#pragma once

#include <nanobind/nanobind.h>

namespace lapilli::python {

// Each adds its file's part of lapilli._native, which lapilli/_native.pyi describes.
void bind_blocks(nanobind::module_& module);
void bind_electrostatics(nanobind::module_& module);
void bind_hmatrix(nanobind::module_& module);
void bind_krylov(nanobind::module_& module);
void bind_call(nanobind::module_& module);
void bind_dlpack(nanobind::module_& module);
void bind_operand(nanobind::module_& module);
void bind_ranks(nanobind::module_& module);
void bind_routines(nanobind::module_& module);
void bind_session(nanobind::module_& module);
void bind_xla(nanobind::module_& module);

/// Raises the classes of lapilli/_errors.py in place of the library's exceptions.
void translate_errors();

}  // namespace lapilli::python
