#pragma once

#include <memory>
#include <thread>

#include "lapilli/context.hpp"

namespace lapilli::python {

/// A Context that Python threads may share. The GIL guards it.
class Session {
 public:
  explicit Session(Context context) : context_(std::move(context)) {}

  struct EndLease {
    Session* session;
    std::thread::id lent_to;
    void operator()(Context* /*context*/) const noexcept {
      --session->leases_;
      session->lent_to_ = lent_to;
    }
  };
  using Lease = std::unique_ptr<Context, EndLease>;

  /// Sole use of the context. Throws InvalidArgument while another lease lives, unless it is lent.
  Lease lease();

  /// Lets a callback of the present lease take leases of its own.
  class Loan {
   public:
    explicit Loan(Session& session) : session_(session) {
      session.lent_to_ = std::this_thread::get_id();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { session_.lent_to_ = {}; }

   private:
    Session& session_;
  };

 private:
  Context context_;
  int leases_ = 0;
  std::thread::id lent_to_;
};

}  // namespace lapilli::python
