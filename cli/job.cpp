#include "job.hpp"

#include <fmt/core.h>

#include "console.hpp"

namespace lapilli::cli {

Job::Job(const Options& given)
    : options(given), context(given.context), storage{.scratch = given.scratch} {}

void Job::plan_output(const io::MatrixInfo& result) {
  if (options.output.empty()) return;
  storage.output = &output.emplace(options.output, result, std::vector{options.a, options.b});
}

void Job::save(const io::Matrix& result, Report& report) {
  if (result.home() == io::Matrix::Home::output_file) {
    report.remarks.emplace_back("storage", "the output file, for want of RAM");
  } else if (result.home() == io::Matrix::Home::scratch_file) {
    report.remarks.emplace_back("storage", "a scratch file");
  }
  if (!output) return;
  output->commit(result, progress.start("writing"));
  report.remarks.emplace_back("output", options.output.string());
}

std::unique_ptr<io::MatrixReader> Job::open(const io::Path& path) {
  progress.start("opening");
  auto reader = io::open_matrix(path);
  progress.clear();
  // At once, since they may explain a failure that follows.
  for (const std::string& notice : reader->notices()) {
    print_to_stderr(fmt::format("lapilli: {}: {}\n", path.string(), notice));
  }
  return reader;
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
  } catch (const LinAlgError& error) {
    throw LinAlgError(fmt::format("{}: {}", options.a.string(), error.what()), error.info());
  }
  report.seconds += watch.seconds();
  report.peak_device_bytes = context.stats().peak_device_bytes;
  // Under `auto`, an empty matrix reaches no device.
  if (auto used = context.devices(); !used.empty()) report.devices = std::move(used);
}

}  // namespace lapilli::cli
