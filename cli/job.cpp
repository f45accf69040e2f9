#include "job.hpp"

#include <fmt/core.h>

#include <numeric>

#include "console.hpp"
#include "preview.hpp"

namespace lapilli::cli {

namespace {

std::vector<io::Path> inputs_of(const Options& options) {
  std::vector<io::Path> inputs = options.mesh.paths;
  inputs.insert(inputs.end(), {options.a, options.b, options.mesh.points});
  return inputs;
}

std::string subject_of(const Options& options) {
  std::string subject = options.a.string();
  for (const io::Path& path : options.mesh.paths)
    subject += (subject.empty() ? "" : ", ") + path.string();
  return subject;
}

}  // namespace

Job::Job(const Options& given)
    : options(given),
      subject(subject_of(given)),
      progress(given.speaks),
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
  progress.start("opening");
  auto reader = io::open_matrix(path);
  tell(path.string(), reader->notices());
  return reader;
}

void Job::tell(const std::string& input, const std::vector<std::string>& notices) {
  progress.clear();
  if (!options.speaks) return;
  for (const std::string& notice : notices)
    print_to_stderr(fmt::format("lapilli: {}: {}\n", input, notice));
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
  report.peak_device_bytes = stats.peak_device_bytes;
  report.flops = std::accumulate(stats.device_flops.begin(), stats.device_flops.end(), 0.0);
  // Under `auto`, an empty matrix reaches no device.
  if (auto used = context.devices(); !used.empty()) report.devices = std::move(used);
}

}  // namespace lapilli::cli
