#include "job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "console.hpp"
#include "preview.hpp"

namespace lapilli::cli {

namespace {

std::vector<io::Path> inputs_of(const Options& options) {
  std::vector<io::Path> inputs = options.mesh.paths;
  inputs.insert(inputs.end(), {options.a, options.b, options.mesh.points});
  for (const auto& [path, permittivity] : options.mesh.dielectrics) inputs.push_back(path);
  return inputs;
}

std::string subject_of(const Options& options) {
  std::string subject = options.a.string();
  for (const io::Path& path : options.mesh.paths)
    subject += (subject.empty() ? "" : ", ") + path.string();
  return subject;
}

std::unique_ptr<io::MatrixReader> open_input(Job& job, const io::Path& path,
                                             const io::TableOptions& table) {
  job.progress.start("opening");
  auto reader = io::open_matrix(path, table);
  job.print_notices(path.string(), reader->notices());
  return reader;
}

}  // namespace

Job::Job(const Options& given)
    : options(given),
      subject(subject_of(given)),
      progress(given.is_output_rank),
      context(given.context),
      outputs(inputs_of(given)),
      storage{.scratch = given.scratch} {}

void Job::plan_output(const io::MatrixInfo& result) {
  if (options.output.empty()) return;
  storage.output = &outputs.add(options.output, result);
}

void Job::save(const io::Path& path, const io::Matrix& result, Report& report) {
  if (result.home() == io::Matrix::Home::output_file) {
    report.remarks.emplace_back("storage", "the output file, for want of RAM");
  } else if (result.home() == io::Matrix::Home::scratch_file) {
    report.remarks.emplace_back("storage", "a scratch file");
  }
  if (path.empty()) return;
  outputs.at(path).write(result, progress.start("writing"));
  report.remarks.emplace_back("output", path.string());
}

void Job::save_or_show(const io::Path& path, const char* label, const io::Matrix& result,
                       Report& report) {
  save(path, result, report);
  if (path.empty()) add_preview(label, result, report);
}

std::unique_ptr<io::MatrixReader> Job::open(const io::Path& path) {
  return open_input(*this, path, options.tables.for_input(false));
}

std::unique_ptr<io::MatrixReader> Job::open_square() {
  io::TableOptions table = options.tables.for_input(false);
  table.must_be_square = true;
  auto reader = open_input(*this, options.a, table);
  const io::MatrixInfo& info = reader->info();
  if (info.rows == info.cols) return reader;
  throw io::FileError(
      options.a, fmt::format("the matrix must be square, but is {} x {}", info.rows, info.cols));
}

std::unique_ptr<io::MatrixReader> Job::open_right_hand_side(const io::MatrixReader& a) {
  io::TableOptions table = options.tables.for_input(true);
  table.required_rows = a.info().rows;
  auto reader = open_input(*this, options.b, table);
  const io::MatrixInfo& info = reader->info();
  if (info.rows == a.info().rows) return reader;
  throw io::FileError(options.b,
                      fmt::format("the right-hand side is {} x {}, but needs {} rows as '{}' has",
                                  info.rows, info.cols, a.info().rows, a.path().string()));
}

std::unique_ptr<io::MatrixReader> Job::open_second_matrix(const io::MatrixReader& a) {
  io::TableOptions table = options.tables.for_input(true);
  table.must_be_square = true;
  auto reader = open_input(*this, options.b, table);
  const io::MatrixInfo& info = reader->info();
  const Index n = a.info().rows;
  if (info.rows == n && info.cols == n) return reader;
  throw io::FileError(
      options.b, fmt::format("the matrix is {} x {}, but must be {} x {} as '{}' is", info.rows,
                             info.cols, n, n, a.path().string()));
}

void Job::print_notices(const std::string& input, const std::vector<std::string>& skipped) {
  progress.clear();
  for (const std::string& notice : skipped) {
    notices.push_back(fmt::format("{}: {}", input, notice));
    if (options.is_output_rank) print_message(notices.back());
  }
}

io::Matrix Job::load(io::MatrixReader& reader, io::Matrix zeros) {
  reader.read_into(zeros, progress.start("reading"));
  return zeros;
}

io::Matrix Job::read_only(io::MatrixReader& reader, Dtype dtype) {
  io::MatrixInfo info = reader.info();
  if (auto mapped = reader.mapped(); mapped && info.dtype == dtype) return *std::move(mapped);
  info.dtype = dtype;
  return load(reader, storage.allocate(info));
}

void Job::compute(const char* stage, Report& report, const std::function<void()>& call) {
  context.set_progress(progress.start(stage));
  const Stopwatch watch;
  try {
    call();
  } catch (const FastMathFailure& error) {
    throw FastMathFailure(fmt::format("{}: {}", subject, error.what()), error.info());
  } catch (const LinAlgError& error) {
    throw LinAlgError(fmt::format("{}: {}", subject, error.what()), error.info());
  }
  report.seconds += watch.seconds();
  const Stats stats = context.stats();
  report.peak_device_bytes = std::max(report.peak_device_bytes, stats.peak_device_bytes);
  report.flops = std::accumulate(stats.device_flops.begin(), stats.device_flops.end(), 0.0);
  // Under `auto`, an empty matrix reaches no device.
  if (auto used = context.devices(); !used.empty()) report.devices = std::move(used);
}

}  // namespace lapilli::cli
