#include "options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "console.hpp"
#include "lapilli/error.hpp"

namespace lapilli::cli {
namespace {

/// Adds an option, or a positional argument, whose text goes to `store`.
CLI::Option* add(CLI::App& app, const std::string& name, const std::string& type,
                 const std::string& help, std::function<void(const std::string&)> store) {
  const auto checked = [name, store = std::move(store)](const std::string& text) {
    // An unset shell variable must not pass for an option left out.
    if (text.empty()) throw CLI::ValidationError(name, "the value is empty");
    store(text);
  };
  return app.add_option_function<std::string>(name, checked, help)->type_name(type);
}

template <class Text>
CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type,
                      const std::string& help, Text& target) {
  return add(app, name, type, help, [&target](const std::string& text) { target = text; });
}

/// Decimal only: CLI11 would read 010 as octal, and wrap -1 around.
template <class Integer>
CLI::Option* add_count(CLI::App& app, const std::string& name, const std::string& help,
                       Integer& target) {
  return add(app, name, "INT", help, [name, &target](const std::string& text) {
    const char* const end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, target);
    if (result.ec == std::errc{} && result.ptr == end && !text.starts_with('-')) return;
    throw CLI::ValidationError(name, fmt::format("'{}' is not a whole number from 0 to {}", text,
                                                 std::numeric_limits<Integer>::max()));
  });
}

template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, const std::string& help,
                        const std::vector<std::pair<std::string, Value>>& choices, Value& target) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  return add(app, name, names, help, [name, names, choices, &target](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
    if (found == choices.end()) {
      throw CLI::ValidationError(name, fmt::format("'{}' is not one of {}", text, names));
    }
    target = found->second;
  });
}

void add_shared_options(CLI::App& app, Options& options) {
  add_text(app, "--devices", "LIST", "auto (default), cpu, cuda:0, cuda:0,cuda:1",
           options.context.devices);
  add_text(app, "--memory", "SIZE", "The cap on each device, such as 8GiB", options.context.memory);
  add_text(app, "--math", "MODE", "standard (default) or fast", options.context.math);
  add_choice(app, "--triangle", "Read only this triangle of a Hermitian matrix",
             {{"lower", Triangle::lower}, {"upper", Triangle::upper}}, options.triangle);
  add_text(app, "--scratch", "DIR", "Keep the matrices in files there, not in RAM", options.scratch)
      ->check(CLI::ExistingDirectory.description(""));
  app.add_flag_callback(
      "--json", [&options] { options.json = true; }, "Print one JSON object, not the summary");
}

void add_generate_options(CLI::App& app, Options& options) {
  GenerateOptions& generate = options.generate;
  add_choice(app, "KIND", "The kind of matrix",
             {{"covariance", MatrixKind::covariance},
              {"spd", MatrixKind::spd},
              {"hermitian", MatrixKind::hermitian},
              {"general", MatrixKind::general}},
             generate.kind)
      ->required();
  add_count(app, "N", "Its number of rows and of columns", generate.matrix.rows)->required();
  add_text(app, "-o,--output", "FILE", "Where to write it", options.output)->required();

  std::vector<std::pair<std::string, Dtype>> dtypes;
  for (const Dtype dtype : {Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128}) {
    dtypes.emplace_back(name_of(dtype), dtype);
  }
  add_choice(app, "--dtype", "Default: float64", dtypes, generate.matrix.dtype);
  add_count(app, "--seed", "Default: 0", generate.seed);
  add_choice(app, "--order", "Store a .npy file by rows (C, the default) or by columns (F)",
             {{"C", Layout::row_major}, {"F", Layout::col_major}}, generate.matrix.layout);
}

void add_commands(CLI::App& app, Options& options) {
  const auto command = [&](const char* name, const char* help, Report (*run)(Job&)) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&options, run] { options.command = run; });
  };

  CLI::App& info = command("info", "Show the devices, or what a matrix file holds", run_info);
  add_text(info, "FILE", "", "A matrix file", options.a);

  add_generate_options(command("generate", "Write a test matrix", run_generate), options);

  CLI::App& cholesky =
      command("cholesky", "Factor a Hermitian positive definite matrix", run_cholesky);
  add_text(cholesky, "A", "FILE", "The matrix", options.a)->required();
  add_text(cholesky, "-o,--output", "FILE", "Where to write the lower factor", options.output);

  CLI::App& solve = command("solve", "Solve A X = B", run_solve);
  add_text(solve, "A", "FILE", "The matrix", options.a)->required();
  add_text(solve, "B", "FILE", "The right-hand sides. Default: a vector of ones", options.b);
  add_text(solve, "-o,--output", "FILE", "Where to write X", options.output);
  solve.add_flag("--positive")->description("A is Hermitian positive definite (required)");

  CLI::App& bench = command("bench", "Time each case beside its peer", run_bench);
  add_text(bench, "SUITE", "", fmt::format("{}. Default: all", fmt::join(bench::suites(), ", ")),
           options.bench.suite);
  add_text(bench, "--filter", "TEXT", "Only the cases whose 'suite dtype n name' contains this",
           options.bench.filter);
  add_count(bench, "--max-n", "Shrink larger cases to this size", options.bench.max_n);
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Dense linear algebra on GPUs and CPUs, for matrices of any size.", "lapilli");
  app.footer(
      "Matrix files: .npy (NumPy), .mtx (Matrix Market), .csv, .tsv, .txt; text may add .gz.");
  app.set_version_flag("--version", "lapilli " + version());
  app.require_subcommand(0, 1);
  add_commands(app, options);
  add_shared_options(app, options);
  std::vector<std::string> names;
  for (CLI::App* command : app.get_subcommands({})) {
    add_shared_options(*command, options);
    names.push_back(command->get_name());
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    print(fmt::format("{}\n", request.what()));
    return {};
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return {};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw InvalidArgument(fmt::format("{} (see 'lapilli {}--help')", error.what(),
                                      chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }

  if (options.command == nullptr) {
    throw InvalidArgument(
        fmt::format("give a command: {} (see 'lapilli --help')", fmt::join(names, ", ")));
  }
  if (options.command == run_solve && app.get_subcommand("solve")->count("--positive") == 0) {
    throw InvalidArgument(
        "solve needs --positive: this version solves only Hermitian positive definite systems");
  }
  options.generate.matrix.cols = options.generate.matrix.rows;
  options.bench.context = options.context;
  return options;
}

bool asks_for_json(int argc, const char* const* argv) {
  for (int k = 1; k < argc && argv[k] != std::string_view("--"); ++k) {
    if (argv[k] == std::string_view("--json")) return true;
  }
  return false;
}

}  // namespace lapilli::cli
