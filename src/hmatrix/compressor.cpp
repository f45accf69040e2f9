#include "hmatrix/compressor.hpp"

#include <numeric>

#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "hmatrix/closest_pair.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::hmatrix {
namespace {

/// The workspace and the leaves that wait to be packed stay under 2 GiB together, or under half of
/// the matrix.
constexpr Bytes kMaxWorkspace = 896 * kMiB;
constexpr Bytes kMaxWaiting = 896 * kMiB;
constexpr Index kMaxTasks = 1 << 16;
constexpr Bytes kFlagBytes = 64;
constexpr Bytes kListBytes = size_of<Task> + size_of<EntryRequest>;

std::vector<double> real_diagonal(const Problem& problem) {
  std::vector<double> terms;
  terms.reserve(problem.diagonal.size());
  for (const Complex128 term : problem.diagonal) terms.push_back(term.real());
  return terms;
}

blocks::LeafShape leaf_shape_of(const Task& task, int precision) {
  return {task.first[0], task.first[1], task.size[0], task.size[1],
          task.is_dense() ? 0 : task.ranks[precision]};
}

/// A stride near the golden section spreads any run of lines evenly over the block.
void choose_verification_order(Task& task) {
  constexpr double kGoldenSection = 0.618;
  const std::int32_t lines = task.lines_to_verify();
  task.stride = static_cast<std::int32_t>(kGoldenSection * lines);
  while (std::gcd(task.stride, lines) != 1) ++task.stride;
  task.next_line = static_cast<std::int32_t>(
      RandomTable::mix(Index{task.first[0]} << 31 | task.first[1]) % lines);
}

[[noreturn]] void refuse_entry(const Task& task, Dtype dtype) {
  const auto [row, col] = task.bad_entry;
  if (task.outcome == Outcome::non_finite) refuse_non_finite(row, col, dtype);
  refuse_asymmetric(row, col);
}

}  // namespace

Compressor::Compressor(const Problem& problem, const Plan& plan, std::span<const Patch> patches,
                       Verification verification, Device& worker, SlabMaker& maker)
    : problem_(problem),
      plan_(plan),
      worker_(worker),
      maker_(maker),
      max_rank_(std::clamp(static_cast<int>(-8 * std::log10(problem.tolerance)), 32, kMaxRank)),
      fill_(problem.source.on(worker)),
      most_tasks_(std::min(std::ssize(patches) + 64, kMaxTasks)) {
  for (const Patch patch : patches) {
    queue_.push_back({patch, !patch.admissible});
    weight_left_ += plan.weight_of(patch);
  }
  mirror_ = worker.allocate_host_buffer(kFlagBytes + most_tasks_ * size_of<Task>);
  const auto table = [&]<class X>(const std::vector<X>& entries) {
    return reinterpret_cast<const X*>(
        tables_.emplace_back(blocks::upload(worker, std::as_bytes(std::span(entries)))).get());
  };
  const bool one = problem.clouds.same_points();
  batch_.row_order = table(plan.tree(0).order());
  batch_.col_order = one ? batch_.row_order : table(plan.tree(1).order());
  batch_.row_samples = table(plan.samples(0));
  batch_.col_samples = one ? batch_.row_samples : table(plan.samples(1));
  const auto in_order = [&](int side) {
    const std::vector<Point>& points = side == 0 ? problem.clouds.rows() : problem.clouds.cols();
    std::vector<Point> sorted(points.size());
    std::ranges::transform(plan.tree(side).order(), sorted.begin(),
                           [&](Index i) { return points[i]; });
    return reinterpret_cast<const double*>(table(sorted));
  };
  batch_.row_points = in_order(0);
  batch_.col_points = one ? batch_.row_points : in_order(1);
  if (one && problem.is_complex()) batch_.diagonal = table(problem.diagonal);
  if (one && !problem.is_complex()) batch_.diagonal = table(real_diagonal(problem));
  batch_.accuracy = plan.accuracy();
  batch_.verification = verification;
  batch_.asks = reinterpret_cast<std::int32_t*>(mirror_.get());
}

Compressor::~Compressor() {
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a device that has failed runs nothing more
  }
}

bool Compressor::step() {
  wait();
  if (stage_ == Stage::recompressing) {
    finish_batch();
    stage_ = Stage::between_batches;
  } else if (stage_ == Stage::crossing && *batch_.asks != 0) {
    start_round();
  } else if (stage_ == Stage::crossing) {
    launch(Phase::recompress);
    copy_tasks(false);
    stage_ = Stage::recompressing;
  } else if (queue_.empty()) {
    return false;
  } else {
    start_batch();
    stage_ = Stage::crossing;
  }
  return true;
}

Task Compressor::task_for(const Job& job) const {
  const auto narrow = [](Index number) { return static_cast<std::int32_t>(number); };
  const Cluster& rows = plan_.cluster(job.patch, 0);
  const Cluster& cols = plan_.cluster(job.patch, 1);
  const Index m = rows.points.size();
  const Index n = cols.points.size();
  const Method method = &rows == &cols              ? Method::diagonal
                        : job.dense                 ? Method::dense
                        : plan_.is_small(job.patch) ? Method::whole
                                                    : Method::sampled;
  return {{narrow(rows.points.begin), narrow(cols.points.begin)},
          {narrow(m), narrow(n)},
          {job.patch.row_cluster, job.patch.col_cluster},
          narrow(std::min<Index>({std::max(max_rank_, job.max_rank), m, n})),
          method};
}

Bytes Compressor::bytes_of(const Task& task) const {
  return problem_.is_complex() ? AcaWorkspace<Complex128>(task, nullptr).bytes
                               : AcaWorkspace<double>(task, nullptr).bytes;
}

/// The bytes available for the workspace, the leaves waiting to be packed, and their slabs.
Bytes Compressor::spare_bytes() const {
  return worker_.available() + workspace_bytes_ + maker_.waiting_bytes();
}

std::span<Task> Compressor::tasks() const {
  return {reinterpret_cast<Task*>(mirror_.get() + kFlagBytes), jobs_.size()};
}

void Compressor::gather_batch() {
  const Bytes limit =
      std::min(std::max(kMaxWorkspace, maker_.packed_bytes() / 3), spare_bytes() / 4);
  // A CPU is fastest on a batch that fits its caches, but a callback on a large one.
  const Bytes enough = !worker_.place().on_host()                      ? limit
                       : problem_.source.runs == Source::Runs::on_host ? 256 * kMiB
                                                                       : 16 * kMiB;
  constexpr std::size_t kTasksForAllCores = 128;
  jobs_.clear();
  Bytes used = 0;
  while (!queue_.empty() && std::ssize(jobs_) < most_tasks_ &&
         (used < enough || jobs_.size() < kTasksForAllCores)) {
    const Job job = queue_.front();
    Task task = task_for(job);
    const Bytes bytes = bytes_of(task);
    const bool fits = used + bytes + (std::ssize(jobs_) + 1) * kListBytes <= limit;
    if (!fits && !jobs_.empty()) break;
    queue_.pop_front();
    // The workspace may exceed its quarter of the memory, to avoid splitting a large block.
    if (!fits && bytes > std::min(kMaxWorkspace, spare_bytes() / 2) && plan_.can_split(job.patch)) {
      weight_left_ -= plan_.weight_of(job.patch);
      split(job.patch);
      continue;
    }
    task.offset = used;
    if (task.method == Method::sampled) choose_verification_order(task);
    used += bytes;
    jobs_.push_back(job);
    tasks().back() = task;
  }

  const Bytes needed = used + std::ssize(jobs_) * kListBytes;
  if (needed > workspace_bytes_ || workspace_bytes_ > std::max(needed, limit)) {
    workspace_.reset();
    workspace_bytes_ = 0;
    // The size is rounded up, so that the next batch is likely to fit.
    const Bytes bytes = std::max(needed, std::min(limit, needed + needed / 2));
    if (bytes > worker_.available()) maker_.flush();
    workspace_ = worker_.allocate(bytes);
    workspace_bytes_ = bytes;
  }
  batch_.count = std::ssize(jobs_);
  batch_.workspace = workspace_.get();
  batch_.tasks = reinterpret_cast<Task*>(workspace_.get() + used);
  batch_.requests = reinterpret_cast<EntryRequest*>(batch_.tasks + batch_.count);
}

void Compressor::find_closest_points() {
  run_on_thread_pool(batch_.count, [&](Index number) {
    Task& task = tasks()[number];
    if (task.method != Method::sampled) return;
    std::ranges::copy(closest_pair({plan_.tree(0), problem_.clouds.rows(), task.cluster[0]},
                                   {plan_.tree(1), problem_.clouds.cols(), task.cluster[1]}),
                      task.closest);
  });
}

void Compressor::start_batch() {
  gather_batch();
  // The sample points are enough for a kernel that is known to be smooth.
  if (!problem_.source.is_smooth) find_closest_points();
  Index lengths = 0;
  most_entries_ = 0;
  for (const Task& task : tasks()) {
    const Index length = std::max(task.size[0], task.size[1]);
    lengths += length;
    most_entries_ = std::max(most_entries_, length * task.most_probes());
  }
  mean_length_ = lengths / batch_.count;
  copy_tasks(true);
  launch(Phase::begin);
  start_round();
}

void Compressor::start_round() {
  *batch_.asks = 0;
  start_filling(worker_, fill_, {batch_.requests, batch_.count, most_entries_, nullptr});
  launch(Phase::round);
}

void Compressor::finish_batch() {
  const auto is_at_max_rank = [](const Task& task) {
    return task.outcome == Outcome::rank_too_high &&
           task.max_rank < std::min(task.size[0], task.size[1]);
  };
  if (20 * std::ranges::count_if(tasks(), is_at_max_rank) > batch_.count)
    max_rank_ = std::min(max_rank_ * 3 / 2, kMaxRank);
  Bytes bytes = 0;
  for (Index i = 0; i < batch_.count; ++i) bytes += review(jobs_[i], tasks()[i]);
  if (bytes == 0) return;

  const Bytes most_waiting =
      std::min(std::max(kMaxWaiting, maker_.packed_bytes() / 8), spare_bytes() / 4);
  if (maker_.waiting_bytes() + bytes > most_waiting) maker_.flush();
  const std::shared_ptr<std::byte> staging = worker_.allocate_checked(bytes);
  std::byte* next = staging.get();
  // The widest precision goes first, which keeps every leaf aligned.
  for (int index = 0; index < kPrecisions; ++index) {
    const auto precision = static_cast<Precision>(index);
    for (Task& task : tasks()) {
      if (task.ranks[index] == 0) continue;
      task.destinations[index] = next;
      const blocks::LeafShape shape = leaf_shape_of(task, index);
      maker_.add(shape, precision, {staging, next}, worker_.place());
      next += shape.entries() * problem_.outline.element(precision);
    }
  }
  copy_tasks(true);
  launch(Phase::emit);
}

Bytes Compressor::review(const Job& job, Task& task) {
  if (task.outcome == Outcome::non_finite || task.outcome == Outcome::asymmetric)
    refuse_entry(task, problem_.outline.dtype);
  weight_left_ -= plan_.weight_of(job.patch);
  missed_ = std::hypot(missed_, task.missed);
  if (task.outcome == Outcome::rank_too_high) {
    const bool is_at_max_rank = task.rank + task.pending == task.max_rank;
    if (is_at_max_rank && task.max_rank < std::min({kMaxRank, task.size[0], task.size[1]})) {
      requeue({job.patch, false, std::min(2 * task.max_rank, kMaxRank)});
    } else if (plan_.can_split(job.patch)) {
      split(job.patch);
    } else {
      requeue({job.patch, true});
    }
    return 0;
  }

  Bytes bytes = 0;
  Index rank = 0;
  for (int index = 0; index < kPrecisions; ++index) {
    if (task.ranks[index] == 0) continue;
    bytes += leaf_shape_of(task, index).entries() *
             problem_.outline.element(static_cast<Precision>(index));
    rank += task.ranks[index];
  }
  if (task.is_dense()) {
    census_.dense_blocks += rank;
    return bytes;
  }
  // Each unit of rank also costs rows in the matvec's workspace.
  const Bytes for_sums =
      rank * (problem_.outline.symmetric ? 2 : 1) * blocks::kWidest * problem_.outline.element();
  const Bytes if_dense =
      Index{task.size[0]} * task.size[1] * problem_.outline.element(plan_.accuracy().for_dense());
  if (bytes + for_sums > if_dense) {
    std::ranges::fill(task.ranks, 0);
    requeue({job.patch, true});
    return 0;
  }
  far_norm_ = std::hypot(far_norm_, task.norm);
  census_.low_rank_blocks += rank > 0 ? 1 : 0;
  census_.sum_of_ranks += rank;
  census_.largest_rank = std::max(census_.largest_rank, rank);
  return bytes;
}

void Compressor::requeue(Job job) {
  queue_.push_front(job);
  weight_left_ += plan_.weight_of(job.patch);
}

void Compressor::split(Patch patch) {
  for (const Patch part : parts_of(plan_.tree(0), plan_.tree(1), patch)) requeue({part, false});
}

void Compressor::launch(Phase phase) {
  worker_.run_now([&](Engine& engine) {
    if (worker_.place().on_host()) return run_on_cpu(problem_.is_complex(), phase, batch_);
    gpu::back_end().hmatrix->run(engine, problem_.is_complex(), phase, batch_, mean_length_);
  });
}

void Compressor::copy_tasks(bool to_worker) {
  const Bytes bytes = batch_.count * size_of<Task>;
  const Region here =
      blocks::run_of(mirror_.get() + kFlagBytes, bytes, worker_.host_buffer_place());
  const Region there =
      blocks::run_of(reinterpret_cast<std::byte*>(batch_.tasks), bytes, worker_.place());
  worker_.run_now([&](Engine& engine) {
    engine.copy(to_worker ? there : here, to_worker ? here : there, Part::all);
  });
}

void Compressor::wait() { worker_.finish(); }

}  // namespace lapilli::hmatrix
