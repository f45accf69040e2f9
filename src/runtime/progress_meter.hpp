#pragma once

#include <algorithm>
#include <chrono>

#include "lapilli/context.hpp"

namespace lapilli {

/// Turns finished operations into the context's progress: often enough for a bar and for Ctrl-C,
/// and seldom enough for a callback into Python.
class ProgressMeter {
 public:
  /// With no callback it reports nothing.
  explicit ProgressMeter(const ProgressCallback* callback = nullptr) : callback_(callback) {}

  void begin(double total_flops) {
    total_flops_ = total_flops;
    done_flops_ = 0;
    if (is_on()) report(0);
  }

  void advance(double flops) {
    constexpr double kStep = 0.01;
    constexpr std::chrono::milliseconds kInterval{100};
    done_flops_ += flops;
    if (!is_on() || total_flops_ <= 0) return;
    const double share = std::min(done_flops_ / total_flops_, 1.0);
    if (share >= reported_share_ + kStep || Clock::now() >= reported_at_ + kInterval) report(share);
  }

  void end() {
    if (is_on()) report(1);
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_on() const { return callback_ != nullptr && *callback_; }

  void report(double share) {
    reported_share_ = share;
    reported_at_ = Clock::now();
    (*callback_)(share);
  }

  const ProgressCallback* callback_;
  double total_flops_ = 0;
  double done_flops_ = 0;
  double reported_share_ = 0;
  Clock::time_point reported_at_;
};

}  // namespace lapilli
