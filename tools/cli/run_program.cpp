#include "run_program.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <system_error>
#include <tuple>

#include "console.hpp"
#include "io/temporary_file.hpp"
#include "lapilli/error.hpp"
#include "runtime/settings.hpp"

namespace lapilli::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<pid_t> child = 0;

void check(bool succeeded, const char* action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

/// The drop-in lies beside the library.
std::string find_drop_in() {
  Dl_info library{};
  check(dladdr(reinterpret_cast<void*>(&version), &library) != 0, "cannot find the library");
  const fs::path path = fs::canonical(library.dli_fname).replace_filename("liblapilli_lapack.so");
  if (!fs::exists(path)) throw InvalidArgument(path.string() + " is missing");
  if (path.string().find_first_of(" :") != std::string::npos)
    throw InvalidArgument(path.string() + " cannot be preloaded, as its path has a space or colon");
  return path;
}

void set_variable(const char* name, const std::string& value) {
  if (!value.empty()) check(setenv(name, value.c_str(), 1) == 0, "cannot set the environment");
}

/// A terminal sends its signals to the program too. Those from kill() are passed on.
void pass_on(int number, siginfo_t* info, void* /*context*/) {
  if (info->si_code <= 0 && child > 0) kill(child, number);
}

void pass_on_signals() {
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    struct sigaction action{};
    check(sigaction(number, nullptr, &action) == 0, "cannot handle signals");
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    check(sigaction(number, &action, nullptr) == 0, "cannot handle signals");
  }
}

/// Each line of the tally is a routine's name, its microseconds, and why it was handed on, if it
/// was.
std::string summary_of(const fs::path& tally) {
  std::map<std::string, Index> taken;
  double total = 0;
  Index handed_on = 0;
  std::string last_reason;
  std::ifstream lines(tally);
  std::string name;
  std::string reason;
  for (double time = 0; lines >> name >> time && std::getline(lines, reason);) {
    if (reason.empty()) {
      if (name.starts_with("scipy_")) name.erase(0, name.find('_') + 1);
      ++taken[name.substr(0, name.find('_'))];
      total += time / 1e6;
    } else {
      ++handed_on;
      last_reason = reason;
    }
  }
  std::vector<std::string> counts;
  counts.reserve(taken.size());
  for (const auto& [routine, count] : taken) counts.push_back(fmt::format("{} {}", count, routine));
  const std::string took =
      taken.empty() ? "took no calls"
                    : fmt::format("took {}, in {:.2f} s", fmt::join(counts, ", "), total);
  if (handed_on > 0)
    return fmt::format("{}; left {} large to LAPACK, the last because:{}", took, handed_on,
                       last_reason);
  return taken.empty() ? took + ": none was large enough, or the program's LAPACK is static" : took;
}

/// Returns the status from waitpid(), or that of a shell if the program cannot start.
int run_and_summarise(std::vector<std::string> words) {
  const io::TemporaryFile tally(fs::temp_directory_path(), "the tally of calls", 0600,
                                io::TemporaryFile::Naming::named);
  set_variable("LAPILLI_LAPACK_TALLY", fs::absolute(tally.name()));
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  pass_on_signals();
  pid_t started = 0;
  if (const int error =
          posix_spawnp(&started, arguments.front(), nullptr, nullptr, arguments.data(), environ)) {
    print_message(
        fmt::format("cannot run {}: {}", words.front(), std::generic_category().message(error)));
    return W_EXITCODE(error == ENOENT ? 127 : 126, 0);
  }
  child = started;
  int status = 0;
  check(waitpid(started, &status, 0) == started, "cannot wait for the program");
  child = 0;
  print_message(summary_of(tally.name()));
  return status;
}

}  // namespace

int run_program(const Options& options) {
  // The drop-in would find a mistake in the settings only at the first large call.
  std::ignore = read_settings(options.context);
  const char* const preloaded = std::getenv("LD_PRELOAD");
  set_variable("LD_PRELOAD",
               preloaded == nullptr ? find_drop_in() : preloaded + (":" + find_drop_in()));
  set_variable("LAPILLI_DEVICES", options.context.devices);
  set_variable("LAPILLI_MEMORY", options.context.memory);
  const int status = run_and_summarise(options.program);
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  // Only these tell a calling shell to stop too. Others would leave a second core dump.
  const int number = WTERMSIG(status);
  if (number == SIGINT || number == SIGTERM || number == SIGHUP) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  return 128 + number;
}

}  // namespace lapilli::cli
