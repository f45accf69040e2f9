#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <new>

#include "comm/collective.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "core/fast_math_retry.hpp"
#include "ranks.hpp"
#include "run_program.hpp"
#include "signals.hpp"

namespace lapilli::cli {
namespace {

enum Status : std::uint8_t { success = 0, numerical_failure = 1, bad_input = 2, no_resources = 3 };

Status run(const Options& options) {
  const Stopwatch watch;
  // The job has its own scope, so that its progress line is erased before anything is printed.
  Report report;
  {
    Job job(options);
    Collective(options.context.communicator.get(), "running the command").run([&] {
      report = options.command(job);
      job.outputs.commit();
    });
    report.notices = std::move(job.notices);
  }
  set_json_on_signal(false);
  if (!options.is_output_rank) return success;
  print(options.json ? format_json(report) : format_summary(report, watch.seconds()));
  if (!report.warning.empty()) {
    print_message(fmt::format("{}: warning: {}", options.a.string(), report.warning));
  }
  if (report.failure.empty()) return success;
  print_message(report.failure);
  return numerical_failure;
}

/// Retries in standard math if fast math fails. A factorisation overwrites only the copy in memory,
/// so inputs that are regular files can be read again.
Status run_with_fast_math_retry(Options options) {
  const auto can_be_read_again = [](const io::Path& input) {
    return input.empty() || std::filesystem::is_regular_file(input);
  };
  return retry_in_standard_math(
      [&] { return can_be_read_again(options.a) && can_be_read_again(options.b); },
      [&](bool is_retry) {
        if (is_retry) {
          print_message(options.a.string() + ": fast math failed, so starting again with standard");
          options.context.math = "standard";
        }
        return run(options);
      });
}

int run_and_report_errors(int argc, const char* const* argv) {
  const bool json = asks_for_json(argc, argv);
  // MPI is finalised after any error is printed, since one rank's failing exit kills the others.
  std::optional<MpiSession> world;
  bool is_output_rank = true;
  const auto fail = [&](Status status, const char* message, std::optional<Index> info = {}) {
    set_json_on_signal(false);
    if (!is_output_rank) return status;
    print_message(message);
    if (json) write_all(STDOUT_FILENO, format_json_error(message, info));
    return status;
  };
  try {
    std::optional<Options> options = parse_options(argc, argv);
    if (!options) return success;
    if (!options->program.empty()) return run_program(*options);
    set_json_on_signal(json);
    handle_signals();
    if (options->command == run_capacitance || options->command == run_electrostatics) {
      options->context.communicator = world.emplace().communicator();
      const auto& ranks = options->context.communicator;
      is_output_rank = options->is_output_rank = !ranks || ranks->rank_info().rank == 0;
      set_json_on_signal(json && is_output_rank);
    }
    return run_with_fast_math_retry(*options);
  } catch (const LinAlgError& error) {
    return fail(numerical_failure, error.what(), error.info());
  } catch (const OutOfMemory& error) {
    return fail(no_resources, error.what());
  } catch (const DeviceError& error) {
    return fail(no_resources, error.what());
  } catch (const Error& error) {
    return fail(bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(no_resources, "out of host memory");
  } catch (const std::exception& error) {
    // Any other exception comes from the system, such as a thread that cannot start.
    return fail(no_resources, error.what());
  }
}

}  // namespace
}  // namespace lapilli::cli

int main(int argc, char** argv) { return lapilli::cli::run_and_report_errors(argc, argv); }
