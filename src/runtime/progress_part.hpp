#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/context_state.hpp"

namespace lapilli {

/// A scope in which the context's progress from 0 to 1 is reported as from `begin` to `end`.
class ProgressPart {
 public:
  ProgressPart(ContextState& state, double begin, double end)
      : state_(state), whole_(state.progress) {
    if (whole_) state.progress = [=, this](double share) { whole_(std::lerp(begin, end, share)); };
  }
  ProgressPart(const ProgressPart&) = delete;
  ProgressPart& operator=(const ProgressPart&) = delete;
  ~ProgressPart() { state_.progress = std::move(whole_); }

 private:
  ContextState& state_;
  ProgressCallback whole_;
};

/// Divides a routine's progress among its steps, by their operations.
class ProgressSteps {
 public:
  /// The routine takes `flops` in all, and its progress runs from `begin` to `end`.
  ProgressSteps(ContextState& state, double flops, double begin, double end)
      : state_(state),
        per_flop_((end - begin) / std::max(flops, 1.0)),
        reached_(begin),
        end_(end) {}

  [[nodiscard]] const ProgressCallback& callback() const { return state_.progress; }

  [[nodiscard]] ProgressPart next(double flops) {
    const double begin = std::exchange(reached_, std::min(end_, reached_ + flops * per_flop_));
    return {state_, begin, reached_};
  }

 private:
  ContextState& state_;
  double per_flop_;
  double reached_;
  double end_;
};

}  // namespace lapilli
