#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <exception>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "comm/failure_report.hpp"
#include "core/scalar.hpp"
#include "lapilli/error.hpp"

namespace lapilli {

/// One call that all ranks make together. Without a communicator there is one rank.
///
/// Every transfer starts with a status all-reduce, and run() ends with one. These all have the same
/// size, so the one in which a rank reports its failure matches whichever the others reach next.
class Collective {
 public:
  /// A value that must be equal on all ranks.
  struct Term {
    std::string_view name;
    Index value;
    /// Whether to leave the value out of error messages, as it would mean nothing to a reader.
    bool opaque = false;
  };

  /// A scope in which this thread may make no collective call, as the other ranks are not in step
  /// with it.
  class Alone;

  Collective(Communicator* communicator, std::string_view activity);

  [[nodiscard]] int rank() const { return communicator_ ? communicator_->rank_info().rank : 0; }
  [[nodiscard]] int ranks() const { return communicator_ ? communicator_->rank_info().ranks : 1; }

  /// If `body` throws on any rank, this throws on all of them.
  void run(const std::function<void()>& body);
  /// Takes the place of run() on a rank that failed before it got there.
  void fail(const std::exception_ptr& failure);

  // The remaining functions are called from inside run()'s `body`.

  /// Throws InvalidArgument if the ranks differ in one of up to four terms.
  void agree(std::initializer_list<Term> terms = {});
  /// A number that is the same on all ranks, and new.
  Index new_serial();
  /// Concatenates the lists of all ranks, which must have equal lengths.
  std::vector<Index> gather(std::span<const Index> own);
  Index total(Index own);
  /// Returns rank 0's value, whose type is made of 8-byte members.
  template <class X>
  X of_first_rank(const X& own) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): X may be Index itself
    auto words = std::bit_cast<std::array<Index, sizeof(X) / sizeof(Index)>>(own);
    std::copy_n(gather(words).begin(), words.size(), words.begin());
    return std::bit_cast<X>(words);
  }
  /// Returns the failure of the first rank that has one, or null. Unlike an exception, it lets the
  /// call go on.
  std::exception_ptr share_failure(const std::exception_ptr& own);
  void sum(Dtype dtype, std::byte* entries, Index count);
  /// Returns rank `from`'s bytes on rank 0, and nothing on the other ranks.
  std::vector<std::byte> collect(std::vector<std::byte> own, int from);
  /// Each rank sends to the one `distance` after it, cyclically. Returns the bytes received.
  std::vector<std::byte> ring_shift(std::span<const std::byte> sent, int distance);

 private:
  /// Whether this call is nested in one with a different communicator, whose failure would leave
  /// these ranks waiting.
  [[nodiscard]] bool is_nested_in_other() const;
  void all_reduce_status(std::initializer_list<Term> terms, const std::exception_ptr& failure);

  Communicator* communicator_;
  std::string_view activity_;
  std::int64_t earlier_failures_;
};

class Collective::Alone {
 public:
  Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;
  ~Alone();

 private:
  const Collective* around_;
};

}  // namespace lapilli
