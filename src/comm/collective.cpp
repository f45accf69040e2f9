#include "comm/collective.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <utility>

namespace lapilli {
namespace {

constexpr std::size_t kMaxTerms = 4;

/// The outermost collective call that this thread is inside.
thread_local const Collective* outermost = nullptr;
const Collective kAlone(nullptr, "");

/// The chunk of `all` that goes in MPI call `number`. It may be empty.
template <class X>
std::span<X> piece(std::span<X> all, std::size_t number) {
  constexpr std::size_t kLength = Communicator::kMaxBytes / sizeof(X);
  all = all.subspan(std::min(number * kLength, all.size()));
  return all.first(std::min(kLength, all.size()));
}

Index hash_of(std::string_view text, Index hash = 0) {
  for (const char letter : text) hash = (hash * 131 + letter) % 1'000'000'007;
  return hash;
}

}  // namespace

Collective::Collective(Communicator* communicator, std::string_view activity)
    : communicator_(communicator && communicator->rank_info().ranks > 1 ? communicator : nullptr),
      activity_(activity),
      earlier_failures_(communicator_ ? communicator_->failures : 0) {}

Collective::Alone::Alone() : around_(std::exchange(outermost, &kAlone)) {}

Collective::Alone::~Alone() { outermost = around_; }

bool Collective::is_nested_in_other() const {
  return communicator_ && outermost != nullptr && outermost->communicator_ != communicator_;
}

void Collective::run(const std::function<void()>& body) {
  if (is_nested_in_other() && outermost == &kAlone) {
    throw InvalidArgument(
        fmt::format("{} takes all ranks, but each runs this callback by itself", activity_));
  }
  if (is_nested_in_other()) {
    throw InvalidArgument(fmt::format(
        "{} takes ranks that would not hear of a failure in the call around it: for {}, use a "
        "context with the same communicator",
        activity_, outermost->activity_));
  }
  const Collective* const around = std::exchange(outermost, outermost ? outermost : this);
  try {
    body();
  } catch (...) {
    outermost = around;
    fail(std::current_exception());
    throw;
  }
  outermost = around;
  agree({{"the end", 0}});
}

void Collective::fail(const std::exception_ptr& failure) {
  if (communicator_ && communicator_->failures == earlier_failures_ && !is_nested_in_other())
    all_reduce_status({}, failure);
}

void Collective::agree(std::initializer_list<Term> terms) {
  if (!communicator_) return;
  // The rank that failed may have left this call too, and would not join another all-reduce.
  if (communicator_->failures != earlier_failures_) {
    throw RankError(
        fmt::format("{} cannot go on after a collective call inside it has failed", activity_));
  }
  all_reduce_status(terms, nullptr);
}

void Collective::all_reduce_status(std::initializer_list<Term> terms,
                                   const std::exception_ptr& failure) {
  // One max-reduction of both x and ~x gives the maximum and the minimum of x.
  std::array<std::int64_t, 3 + 2 * kMaxTerms> status_words{failure ? ranks() - rank() : 0};
  std::size_t next = 3;
  status_words[1] = hash_of(activity_);
  for (const Term& term : terms) {
    status_words[1] = hash_of(term.name, status_words[1]);
    status_words.at(next++) = term.value;
    status_words.at(next++) = ~term.value;
  }
  status_words[2] = ~status_words[1];
  // The all-reduce counts as a failure unless it reaches the decrement at the end.
  ++communicator_->failures;
  communicator_->maximize(status_words);

  if (status_words[0] > 0) {
    const int first = ranks() - static_cast<int>(status_words[0]);
    FailureReport report = rank() == first ? report_of(failure) : FailureReport{};
    communicator_->broadcast(std::as_writable_bytes(std::span(&report, 1)), first);
    return failure ? void() : throw_reported(report, first);
  }
  if (status_words[1] != ~status_words[2]) {
    throw InvalidArgument(fmt::format(
        "the ranks are not making the same calls in the same order: this one is {}", activity_));
  }
  next = 3;
  for (const Term& term : terms) {
    const Index most = status_words.at(next++);
    const Index least = ~status_words.at(next++);
    if (least == most) continue;
    throw InvalidArgument(
        fmt::format("the ranks disagree on {}{}", term.name,
                    term.opaque ? ""
                                : fmt::format(": they have from {} to {}, and rank {} has {}",
                                              least, most, rank(), term.value)));
  }
  --communicator_->failures;
}

Index Collective::new_serial() {
  // No rank may advance the counter unless all do.
  agree({{"a new serial", 0}});
  return communicator_ ? ++communicator_->last_serial : 0;
}

std::vector<Index> Collective::gather(std::span<const Index> own) {
  std::vector<Index> all(own.size() * ranks(), std::numeric_limits<Index>::min());
  std::ranges::copy(own, all.begin() + std::ssize(own) * rank());
  agree({{"the length of a list", std::ssize(own)}});
  for (std::size_t i = 0; communicator_ && !piece(std::span(all), i).empty(); ++i) {
    communicator_->maximize(piece(std::span(all), i));
  }
  return all;
}

Index Collective::total(Index own) {
  const std::vector<Index> all = gather({&own, 1});
  return std::accumulate(all.begin(), all.end(), Index{0});
}

std::exception_ptr Collective::share_failure(const std::exception_ptr& own) {
  if (!communicator_) return own;
  const std::vector<Index> failed = gather(std::array{Index{own ? 1 : 0}});
  const auto first = static_cast<int>(std::ranges::find(failed, 1) - failed.begin());
  if (first == ranks()) return nullptr;
  FailureReport report = rank() == first ? report_of(own) : FailureReport{};
  communicator_->broadcast(std::as_writable_bytes(std::span(&report, 1)), first);
  try {
    if (rank() != first) throw_reported(report, first);
  } catch (const Error&) {
    return std::current_exception();
  }
  return own;
}

void Collective::sum(Dtype dtype, std::byte* entries, Index count) {
  agree({{"the length of a sum", count}});
  with_scalar(dtype, [&]<Scalar T>(T) {
    const std::span all(reinterpret_cast<Real<T>*>(entries), count * (is_complex<T> ? 2 : 1));
    for (std::size_t i = 0; communicator_ && !piece(all, i).empty(); ++i) {
      communicator_->sum(piece(all, i));
    }
  });
}

std::vector<std::byte> Collective::collect(std::vector<std::byte> own, int from) {
  if (rank() != from) own.clear();
  return from == 0 ? std::move(own) : ring_shift(own, ranks() - from);
}

std::vector<std::byte> Collective::ring_shift(std::span<const std::byte> sent, int distance) {
  if (!communicator_) return {sent.begin(), sent.end()};
  const int to = (rank() + distance) % ranks();
  const int from = (rank() + ranks() - distance) % ranks();
  const std::vector<Index> sizes = gather(std::array{std::ssize(sent)});
  std::vector<std::byte> received(sizes[from]);
  agree({{"the distance to send", distance}});
  const auto longest = static_cast<std::size_t>(std::ranges::max(sizes));
  for (std::size_t i = 0; i * Communicator::kMaxBytes < longest; ++i) {
    communicator_->exchange(piece(sent, i), to, piece(std::span(received), i), from);
  }
  return received;
}

}  // namespace lapilli
