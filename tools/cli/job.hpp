#pragma once

#include "io/matrix_reader.hpp"
#include "io/output_set.hpp"
#include "io/storage.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "report.hpp"

namespace lapilli::cli {

/// The state that every command uses, and the steps that the commands share.
struct Job {
  /// Throws for a malformed setting or a missing device, before any file is touched.
  explicit Job(const Options& given);

  /// Opens the output of -o, if there is one, and lets `storage` fall back on its disk. Call it
  /// before any long work.
  void plan_output(const io::MatrixInfo& result);
  /// Writes one of `outputs`, unless `path` is empty, and says so in the report. They all appear
  /// once the command has returned.
  void save(const io::Path& path, const io::Matrix& result, Report& report);
  /// Like save(), but with an empty `path` the summary shows the result under `label`.
  void save_or_show(const io::Path& path, const char* label, const io::Matrix& result,
                    Report& report);

  /// Prints at once what was skipped in an input, since it may explain a failure that follows, and
  /// adds it to `notices`.
  void print_notices(const std::string& input, const std::vector<std::string>& skipped);
  /// Opens an input, and tells the user of anything in it that was skipped.
  std::unique_ptr<io::MatrixReader> open(const io::Path& path);
  /// Opens A as open() does, and refuses it unless it is square.
  std::unique_ptr<io::MatrixReader> open_square();
  /// Opens B as open() does, and refuses it unless it has as many rows as `a`.
  std::unique_ptr<io::MatrixReader> open_right_hand_side(const io::MatrixReader& a);
  /// Opens B as open() does, and refuses it unless it has the shape of the square `a`.
  std::unique_ptr<io::MatrixReader> open_second_matrix(const io::MatrixReader& a);
  /// Reads `reader` into `zeros`, and returns it.
  io::Matrix load(io::MatrixReader& reader, io::Matrix zeros);
  /// The matrix in `dtype`, for reading only. It is the mapped file itself where that is possible.
  io::Matrix read_only(io::MatrixReader& reader, Dtype dtype);

  /// Runs a call into the library as a stage of the progress line, and adds it to the report.
  void compute(const char* stage, Report& report, const std::function<void()>& call);

  const Options& options;
  /// The input paths that start an error message.
  std::string subject;
  Progress progress;
  Context context;
  io::OutputSet outputs;
  io::Storage storage;
  std::vector<std::string> notices;
};

}  // namespace lapilli::cli
