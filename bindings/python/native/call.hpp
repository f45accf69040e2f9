#pragma once

#include <chrono>
#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "gil.hpp"
#include "operand.hpp"
#include "runtime/buffer.hpp"
#include "session.hpp"

namespace lapilli::python {

/// One call of a routine: its arrays, and the way that its results get back to Python.
class Call {
 public:
  /// `allocate(shape, dtype)` returns an array with the buffer protocol, or an array and its
  /// address. On a GPU it also gives large workspace. If it is None, the results are OwnedResults.
  /// `overwrite` concerns the first operand.
  Call(nb::object session, std::vector<Operand> operands, bool overwrite, nb::object allocate,
       std::uintptr_t stream);

  [[nodiscard]] std::size_t count() const { return operands_.size(); }
  /// The card that results lie on.
  [[nodiscard]] std::optional<int> gpu() const { return gpu_; }
  [[nodiscard]] Session& session() const { return nb::cast<Session&>(session_); }

  template <class T>
  [[nodiscard]] TensorView<T> view(std::size_t position) const {
    TensorView<T> view = view_of<T>(operands_.at(position));
    view.may_overwrite = position == 0 && overwrite_ && operands_.front().writable;
    return view;
  }

  /// Calls `routine(context, a)` without the GIL, `a` being the view of the first operand. It
  /// returns a std::tuple, which becomes a Python one.
  template <class Routine>
  nb::tuple run(Routine routine) {
    return with_type(operands_.at(0).element->type, [&]<class T>(T) {
      const auto results =
          on_context([&](Context& context) { return routine(context, view<T>(0)); });
      return std::apply([&](const auto&... each) { return nb::make_tuple(to_python(each)...); },
                        results);
    });
  }

  /// Calls `work(context)` without the GIL.
  template <class Work>
  auto on_context(Work work) {
    const Session::Lease context = session().lease();
    GilRelease release;
    configure(*context, release);
    return work(*context);
  }

  /// For a callback of that work: calls `work()` with the GIL, and lets it make calls of its own.
  template <class Work>
  void in_python(Work work) {
    const GilRelease::Pause with_gil(*release_);
    const Session::Loan loan(session());
    work();
  }

  /// For that work: sends its progress to a Python function, unless that is None.
  void report_progress(Context& context, nb::handle function);

  /// The latest result, as an array that this call no longer keeps.
  template <class T>
  [[nodiscard]] nb::object give_away(const Tensor<T>& latest) {
    nb::object array = to_python(latest);
    if (!allocate_.is_none()) allocated_.pop_back();
    return array;
  }

 private:
  template <class T>
  [[nodiscard]] nb::object to_python(const Tensor<T>& result) const {
    return array_of(result.memory, element_of<T>(), result.shape, result.strides);
  }
  [[nodiscard]] static nb::object to_python(std::optional<Index> number);
  [[nodiscard]] static nb::object to_python(const std::vector<double>& numbers);

  [[nodiscard]] nb::object array_of(const std::shared_ptr<void>& memory, const Element& element,
                                    const Shape& shape, const Shape& strides) const;

  void configure(Context& context, GilRelease& release);
  std::shared_ptr<void> allocate(const ResultRequest& request, GilRelease& release);
  Buffer lend(Bytes bytes, GilRelease& release) const;
  void check_signals(GilRelease& release);

  nb::object session_;
  std::vector<Operand> operands_;
  bool overwrite_;
  nb::object allocate_;
  std::uintptr_t stream_;
  /// Where OwnedResults lie.
  std::optional<int> gpu_;
  std::vector<nb::object> allocated_;
  GilRelease* release_ = nullptr;
  std::optional<std::chrono::steady_clock::time_point> signals_checked_;
};

}  // namespace lapilli::python
