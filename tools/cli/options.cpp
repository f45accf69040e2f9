#include "options.hpp"

#include "commands.hpp"
#include "console.hpp"
#include "io/numbers.hpp"
#include "lapilli/error.hpp"
#include "option_kinds.hpp"

namespace lapilli::cli {
namespace {

void add_table_options(CLI::App& app, TableFlags& flags) {
  const auto add_repeatable = [&](const char* name, const char* type, const char* help,
                                  std::function<void(const std::string&)> store) {
    add(app, name, type, help, std::move(store))
        ->trigger_on_parse()
        ->group("Tables (given twice: for A, then B)");
  };
  add_repeatable("--skip-rows", "K", "Skip the first K lines", [&flags](const std::string& text) {
    flags.skip_rows.push_back(parse_count<int>("--skip-rows", text));
  });
  add_repeatable("--skip-cols", "K", "Skip the first K columns", [&flags](const std::string& text) {
    flags.skip_cols.push_back(parse_count<int>("--skip-cols", text));
  });
  add_repeatable(
      "--delimiter", "C", "Between cells: a mark such as , or ; or else tab or space",
      [&flags](const std::string& text) { flags.delimiter.push_back(parse_delimiter(text)); });
  add_repeatable("--decimal", "C", "The decimal mark: . or ,", [&flags](const std::string& text) {
    flags.decimal.push_back(parse_decimal(text));
  });
}

void add_device_options(CLI::App& app, Options& options) {
  add_text(app, "--devices", "LIST", "auto (default), cpu, cuda:0, cuda:0,cuda:1",
           options.context.devices);
  add_text(app, "--memory", "SIZE", "The cap on each device, such as 8GiB", options.context.memory);
}

void add_shared_options(CLI::App& app, Options& options) {
  add_device_options(app, options);
  add_text(app, "--math", "MODE", "standard (default) or fast", options.context.math);
  add_choice(app, "--triangle", "Read only this triangle of a Hermitian matrix",
             {{"lower", Triangle::lower}, {"upper", Triangle::upper}}, options.triangle);
  add_text(app, "--scratch", "DIR", "Keep the matrices in files there, not in RAM", options.scratch)
      ->check(CLI::ExistingDirectory.description(""));
  add_switch(app, "--json", "Print one JSON object, not the summary", options.json);
  add_table_options(app, options.tables);
}

void add_generate_options(CLI::App& app, Options& options) {
  GenerateOptions& generate = options.generate;
  add_choice(app, "KIND", "The kind of matrix or mesh",
             {{"covariance", MatrixKind::covariance},
              {"spd", MatrixKind::spd},
              {"hermitian", MatrixKind::hermitian},
              {"general", MatrixKind::general},
              {"sphere", MeshKind::sphere},
              {"cube", MeshKind::cube}},
             generate.kind)
      ->required();
  add_count(app, "N", "Its number of rows and of columns, or about that of its triangles",
            generate.matrix.rows)
      ->required();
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

void add_matrix_commands(CLI::App& app, Options& options) {
  const auto command = [&](const char* name, const char* help, Report (*run)(Job&)) -> CLI::App& {
    CLI::App& added = add_command(app, options, name, help, run);
    add_text(added, "A", "FILE", "The matrix", options.a)->required();
    return added;
  };
  const auto output = [](CLI::App& to, const char* name, const char* what, io::Path& path) {
    add_text(to, name, "FILE", fmt::format("Where to write {}", what), path);
  };
  const char* const positive = "A is Hermitian positive definite: use Cholesky, not LU";

  CLI::App& cholesky =
      command("cholesky", "Factor a Hermitian positive definite matrix", run_cholesky);
  output(cholesky, "-o,--output", "the lower factor", options.output);

  CLI::App& solve = command("solve", "Solve A X = B", run_solve);
  add_text(solve, "B", "FILE", "The right-hand sides. Default: a vector of ones", options.b);
  output(solve, "-o,--output", "X", options.output);
  add_switch(solve, "--positive", positive, options.positive);

  CLI::App& inv = command("inv", "Invert a matrix", run_inv);
  output(inv, "-o,--output", "the inverse", options.output);
  add_switch(inv, "--positive", positive, options.positive);

  CLI::App& lstsq = command("lstsq", "Find the shortest X that minimises |B - A X|", run_lstsq);
  add_text(lstsq, "B", "FILE", "The right-hand sides", options.b)->required();
  output(lstsq, "-o,--output", "X", options.output);
  add(lstsq, "--rcond", "NUMBER", "Singular values up to this times the largest count as zero",
      [&options](const std::string& text) {
        options.rcond = io::parse_real(text);
        if (options.rcond && std::isfinite(*options.rcond) && *options.rcond >= 0) return;
        throw CLI::ValidationError("--rcond", fmt::format("'{}' is not a number from 0 up", text));
      });

  CLI::App& qr = command("qr", "Factor a matrix as Q R", run_qr);
  output(qr, "--q", "Q", options.left_factor);
  output(qr, "--r", "R", options.right_factor);
  add_switch(qr, "--full", "Make Q square, and give R the shape of A", options.full);

  CLI::App& svd = command("svd", "Find the singular values and vectors", run_svd);
  output(svd, "--values", "the singular values, in descending order", options.values);
  output(svd, "--u", "the left vectors, as columns", options.left_factor);
  output(svd, "--vh", "the right vectors, conjugated, as rows", options.right_factor);
  add_switch(svd, "--full", "Make U and VH square", options.full);

  CLI::App& eigh =
      command("eigh", "Find the eigenvalues and vectors of a Hermitian matrix", run_eigh);
  add_text(eigh, "--b", "FILE", "Solve A v = w B v for this positive definite B", options.b);
  for (CLI::App* eigen :
       {&eigh, &command("eig", "Find the eigenvalues and vectors of any square matrix", run_eig)}) {
    output(*eigen, "--values", "the eigenvalues", options.values);
    output(*eigen, "--vectors", "the eigenvectors, as columns", options.vectors);
  }

  CLI::App& reduce =
      command("tridiagonalize", "Factor a Hermitian matrix as Q T Q^H, with T real and tridiagonal",
              run_tridiagonalize);
  output(reduce, "-o,--output", "T", options.output);
  output(reduce, "--q", "Q", options.left_factor);
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App& info =
      add_command(app, options, "info", "Show the devices, or what a file holds", run_info);
  add_text(info, "FILE", "", "A matrix, a mesh or an H-matrix (.lph)", options.a);

  add_generate_options(
      add_command(app, options, "generate", "Write a test matrix or mesh", run_generate), options);
  add_matrix_commands(app, options);
  add_mesh_commands(app, options);

  CLI::App& bench = add_command(app, options, "bench", "Time each case beside its peer", run_bench);
  add_text(bench, "SUITE", "", fmt::format("{}. Default: all", fmt::join(bench::suites(), ", ")),
           options.bench.suite);
  add_text(bench, "--filter", "TEXT", "Only the cases whose 'suite dtype n name' contains this",
           options.bench.filter);
  add_count(bench, "--max-n", "Shrink larger cases to this size", options.bench.max_n);
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Dense linear algebra and electrostatics on GPUs and CPUs.", "lapilli");
  app.footer(
      "Matrix files: .npy (NumPy), .mtx (Matrix Market), .csv, .tsv, .txt; text may add .gz.\n"
      "Mesh files: .stl, .obj, .ply, .off, .msh (Gmsh), .pbf, .pbs, .qui, .lst (FastCap), .neu.");
  app.set_version_flag("--version", "lapilli " + version());
  app.require_subcommand(0, 1);
  add_commands(app, options);
  add_shared_options(app, options);
  std::vector<std::string> names;
  for (CLI::App* command : app.get_subcommands({})) {
    add_shared_options(*command, options);
    names.push_back(command->get_name());
  }
  CLI::App& run = *app.add_subcommand("run", "Run a program, with its large LAPACK calls on a GPU");
  run.add_option("COMMAND", options.program, "The program and its arguments, after --")
      ->required()
      ->type_name("");
  add_device_options(*run.positionals_at_end(), options);
  names.push_back(run.get_name());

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

  if (options.command == nullptr && options.program.empty()) {
    throw InvalidArgument(
        fmt::format("give a command: {} (see 'lapilli --help')", fmt::join(names, ", ")));
  }
  check_table_flags(options);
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
