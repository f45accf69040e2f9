#include "boundary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <utility>

#include "lapilli/error.hpp"

namespace lapilli::c {
namespace {

/// The last error message. Its size is fixed, so that it can be stored when memory has run out.
thread_local std::array<char, 1024> last_message{};

std::int64_t keep(std::string_view message, std::int64_t code) noexcept {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  return code;
}

}  // namespace

char Arguments::option(char given, std::string_view name, std::string_view allowed) {
  ++position_;
  const char upper = given >= 'a' && given <= 'z' ? static_cast<char>(given - 'a' + 'A') : given;
  if (allowed.find(upper) == std::string_view::npos) {
    refuse(name, fmt::format("is not one of '{}'", fmt::join(allowed, "', '")));
  }
  return upper;
}

Triangle Arguments::triangle(char uplo) {
  return option(uplo, "uplo", "LU") == 'L' ? Triangle::lower : Triangle::upper;
}

Transpose Arguments::transpose(char trans) {
  const char form = option(trans, "trans", "NTC");
  return form == 'N' ? Transpose::none : form == 'T' ? Transpose::transpose : Transpose::adjoint;
}

Index Arguments::size(Index given, std::string_view name, Index least, Index most) {
  ++position_;
  if (given < least) refuse(name, fmt::format("is {}, but must be at least {}", given, least));
  if (given > most) refuse(name, fmt::format("is {}, but must be at most {}", given, most));
  return given;
}

Index Arguments::leading_dimension(Index ld, std::string_view of, Index rows) {
  return size(ld, "ld" + std::string(of), std::max<Index>(rows, 1));
}

void Arguments::refuse(std::string_view name, std::string_view why) const {
  throw Failure(fmt::format("argument {} ({}) {}", position_, name, why), -position_);
}

std::int64_t code_of(const std::function<void(Arguments&)>& body,
                     std::int64_t unconverged) noexcept {
  try {
    Arguments arguments;
    body(arguments);
    return 0;
  } catch (const Failure& error) {
    return keep(error.what(), error.code);
  } catch (const NonFinite& error) {
    return keep(error.what(), LAPILLI_ERROR_NON_FINITE);
  } catch (const LinAlgError& error) {
    return keep(error.what(), unconverged > 0 ? error.info().value_or(unconverged) : unconverged);
  } catch (const OutOfMemory& error) {
    return keep(error.what(), LAPILLI_ERROR_MEMORY);
  } catch (const std::bad_alloc&) {
    return keep("too little memory on the host", LAPILLI_ERROR_MEMORY);
  } catch (const std::length_error&) {
    return keep("an array would be larger than any memory", LAPILLI_ERROR_MEMORY);
  } catch (const DeviceError& error) {
    return keep(error.what(), LAPILLI_ERROR_DEVICE);
  } catch (const InvalidArgument& error) {
    return keep(error.what(), LAPILLI_ERROR_INVALID);
  } catch (const RankError& error) {
    return keep(error.what(), LAPILLI_ERROR_RANK);
  } catch (const std::exception& error) {
    return keep(error.what(), LAPILLI_ERROR_OTHER);
  } catch (...) {
    return keep("an exception of an unknown type", LAPILLI_ERROR_OTHER);
  }
}

Context& context_of(lapilli_context* handle) {
  if (handle != nullptr) return handle->context;
  // An exit handler runs after the thread's thread_local objects are destroyed. A call from one
  // creates a new context, which lasts as long as the process.
  thread_local Context* own = nullptr;
  thread_local const std::unique_ptr<Context*, void (*)(Context**)> owner(
      &own, [](Context** context) { delete std::exchange(*context, nullptr); });
  if (own == nullptr) own = new Context;
  return *own;
}

}  // namespace lapilli::c

const char* lapilli_last_error() { return lapilli::c::last_message.data(); }
