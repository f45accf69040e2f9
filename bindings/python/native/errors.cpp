#include <nanobind/stl/optional.h>

#include <exception>

#include "bind.hpp"
#include "comm/collective.hpp"
#include "lapilli/error.hpp"

namespace lapilli::python {
namespace {

namespace nb = nanobind;

template <class... Details>
void set_error(const char* name, const Error& error, const Details&... details) {
  const nb::object type = nb::module_::import_("lapilli._errors").attr(name);
  PyErr_SetObject(type.ptr(), type(error.what(), details...).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const WrongType& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const FileError& error) {
    // A path need not be UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    if (!message.is_valid()) return;
    const nb::object raised = error.code() == 0 ? nb::handle(PyExc_ValueError)(message)
                                                : nb::handle(PyExc_OSError)(error.code(), message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (const RankError& error) {
    set_error("RankError", error);
  } catch (const InvalidArgument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const LinAlgError& error) {
    set_error("LinAlgError", error, error.info(), error.batch_index());
  } catch (const OutOfMemory& error) {
    set_error("OutOfMemoryError", error, error.bytes_needed(), error.bytes_allowed());
  } catch (const DeviceError& error) {
    set_error("DeviceError", error);
  }
}

}  // namespace

void translate_errors() { nb::register_exception_translator(&translate); }

}  // namespace lapilli::python
