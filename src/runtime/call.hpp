#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/context_state.hpp"

namespace lapilli {

/// One routine's exclusive use of a context, and the devices that it works on.
class Call {
 public:
  /// Whether a new call first waits until the caller's stream has finished with its arrays.
  enum class Start : std::uint8_t { after_stream, at_once };

  /// The arrays are in `places`. Under `auto`, host arrays go to at most `gpus_worth_using` GPUs.
  /// Throws if the context is in use, or a device is unusable.
  Call(Context& context, Dtype dtype, std::span<const Place> places, int gpus_worth_using,
       Start start = Start::after_stream);
  Call(Context& context, Dtype dtype, std::initializer_list<Place> places, int gpus_worth_using)
      : Call(context, dtype, std::span(places), gpus_worth_using) {}

  /// Starts a call on devices that were chosen earlier.
  Call(Context& context, std::vector<Device*> devices, std::span<const Place> places);

  /// Lets a callback make calls of its own on the context, whose queues must be idle. Those calls
  /// report no progress, and the settings that they change are restored.
  class Pause {
   public:
    explicit Pause(const Call& call);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    ContextState& state_;
    void* stream_;
    Allocator allocator_;
    Lender workspace_lender_;
    Device* home_;
    ProgressCallback progress_;
  };

  /// Waits for the caller's stream to finish with the arrays in `places`.
  static void wait_for_stream(const ContextState& state, std::span<const Place> places);

  [[nodiscard]] ContextState& state() const { return *state_; }
  [[nodiscard]] const std::vector<Device*>& devices() const { return devices_; }

 private:
  struct Release {
    void operator()(ContextState* state) const noexcept;
  };

  void enter(Context& context);
  void require_own_devices() const;

  std::unique_ptr<ContextState, Release> state_;
  std::vector<Device*> devices_;
};

}  // namespace lapilli
