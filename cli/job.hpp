#pragma once

#include <optional>

#include "io/matrix_output.hpp"
#include "io/matrix_reader.hpp"
#include "io/storage.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "report.hpp"

namespace lapilli::cli {

/// What every command has to hand, and the steps that they share.
struct Job {
  /// Throws for a malformed setting or a missing device, before any file is touched.
  explicit Job(const Options& given);

  /// Opens the output, if one was asked for. Call it before any long work.
  void plan_output(const io::MatrixInfo& result);
  /// Writes the output, if there is one, and says so in the report.
  void save(const io::Matrix& result, Report& report);

  /// Opens an input, and tells the user of anything in it that was skipped.
  std::unique_ptr<io::MatrixReader> open(const io::Path& path);
  /// Reads `reader` into `zeros`, and returns it.
  io::Matrix load(io::MatrixReader& reader, io::Matrix zeros);
  /// The entries in `dtype`, only to be read: the file itself where that is possible.
  io::Matrix read_only(io::MatrixReader& reader, Dtype dtype);

  /// Runs a call into the library as a stage of the progress line, and adds it to the report.
  void compute(const char* stage, Report& report, const std::function<void()>& call);

  const Options& options;
  Progress progress;
  Context context;
  std::optional<io::MatrixOutput> output;
  io::Storage storage;
};

}  // namespace lapilli::cli
