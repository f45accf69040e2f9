#include "lapilli/hmatrix.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "blocks.hpp"
#include "call.hpp"
#include "hmatrix/factoring.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::python {
namespace {

using Path = std::filesystem::path;

template <Scalar T>
AnyBlockMatrix any(const BlockMatrix<T>& matrix) {
  return {matrix};
}

/// Calls `work(context, a zero of the type)` without the GIL.
template <class Work>
AnyHMatrix make(Call& call, std::string_view dtype, nb::handle progress, const Work& work) {
  const ElementType type = element_named(dtype)->type;
  return call.on_context([&](Context& context) {
    call.report_progress(context, progress);
    return with_type(type, [&](auto zero) { return AnyHMatrix{work(context, zero)}; });
  });
}

/// Rows, columns and values.
using GivenEntries = std::tuple<const Operand*, const Operand*, const Operand*>;

/// It is contiguous, and on the host.
template <class T>
std::vector<T> vector_of(const Operand& operand) {
  const T* const first = static_cast<const T*>(operand.data);
  return {first, first + operand.shape.at(0)};
}

/// The call's operands are the points, and any sources.
AnyHMatrix from_kernel(Call& call, std::string_view dtype, const Kernel& kernel,
                       std::optional<double> tol, const Operand& diagonal, nb::handle progress) {
  return make(call, dtype, progress, [&]<class T>(Context& context, T) {
    const HMatrixOptions<T> options{tol, vector_of<T>(diagonal)};
    if (call.count() == 1)
      return HMatrix<T>::from_kernel(context, call.view<double>(0), kernel, options);
    return HMatrix<T>::from_kernel(context, call.view<double>(0), call.view<double>(1), kernel,
                                   options);
  });
}

/// The function gets the bytes of two lists of int64, and returns an Operand of their shape.
AnyHMatrix from_entries(Call& call, std::string_view dtype, nb::handle function, double tol,
                        const Operand& diagonal, bool symmetric, const GivenEntries& plus,
                        nb::handle progress) {
  return make(call, dtype, progress, [&]<class T>(Context& context, T) {
    const HostEntries<T> entries = [&](auto rows, auto cols, MatrixView<T> block) {
      call.in_python([&] {
        const nb::object returned = function(nb::bytearray(rows.data(), rows.size_bytes()),
                                             nb::bytearray(cols.data(), cols.size_bytes()));
        const TensorView<T> given = view_of<T>(nb::cast<const Operand&>(returned));
        if (given.shape != Shape{block.rows, block.cols})
          throw InvalidArgument("the entries have the wrong shape");
        tensor::copy_vectors<T>(ContextAccess::state(context), tensor::strided(block, {}),
                                tensor::strided(tensor::vectors_of(given, "the entries")));
      });
    };
    const auto [rows, cols, values] = plus;
    const HMatrixOptions<T> options{
        tol,
        vector_of<T>(diagonal),
        symmetric,
        {vector_of<Index>(*rows), vector_of<Index>(*cols), vector_of<T>(*values)}};
    return HMatrix<T>::from_entries(context, entries, call.view<double>(0), call.view<double>(1),
                                    options);
  });
}

AnyHMatrix load(Call& call, std::string_view dtype, const Path& path, nb::handle progress) {
  return make(call, dtype, progress,
              [&]<class T>(Context& context, T) { return HMatrix<T>::load(context, path); });
}

/// Calls `work(matrix)` without the GIL.
template <class Work>
auto on_matrix(Call& call, const AnyHMatrix& matrix, const Work& work) {
  return call.on_context([&](Context& /*context*/) { return std::visit(work, matrix.typed); });
}

AnyFactorization factor(const AnyHMatrix& matrix, Call& call, std::optional<double> tol) {
  return on_matrix(call, matrix, [&](const auto& a) {
    return AnyFactorization{hmatrix::factor(hmatrix::Hierarchy::of(a), tol)};
  });
}

std::tuple<double, double, Complex128> logdet(const AnyHMatrix& matrix, Call& call) {
  return on_matrix(call, matrix, [&](const auto& a) {
    const auto [value, error, sign] = a.logdet();
    return std::tuple<double, double, Complex128>(value, error, sign);
  });
}

/// The call's operand gives the kind of array to return.
nb::tuple sample(const AnyHMatrix& matrix, Call& call, std::optional<Index> count,
                 std::optional<std::uint64_t> seed) {
  return call.run([&]<class T>(Context& /*context*/, const TensorView<T>& /*like*/) {
    return std::tuple{std::get<HMatrix<T>>(matrix.typed).sample(count, seed, call.gpu())};
  });
}

void bind_factorization(nb::module_& module) {
  nb::class_<AnyFactorization>(module, "Factorization")
      .def("facts",
           [](const AnyFactorization& factors) {
             const hmatrix::Factorization::Facts& facts = factors.inside->facts();
             return std::tuple(facts.tolerance, facts.bytes, facts.is_cholesky != 0);
           })
      .def("solve", [](const AnyFactorization& factors, Call& call) {
        return call.run([&]<class T>(Context& /*context*/, const TensorView<T>& b) {
          return std::tuple{hmatrix::solve_with(factors.inside, b)};
        });
      });
}

void bind_matrix(nb::module_& module) {
  const auto getter = [](auto get) {
    return [get](const AnyHMatrix& matrix) { return std::visit(get, matrix.typed); };
  };
  nb::class_<AnyHMatrix>(module, "HMatrix")
      .def("blocks", getter([](const auto& a) { return any(a); }))
      .def("summary", getter([](const auto& a) { return a.summary(); }))
      .def("facts", getter([](const auto& a) {
             const auto [dense, low_rank, sum_of_ranks, largest_rank] = a.census();
             return std::tuple(a.tol(), a.symmetric(),
                               std::tuple(dense, low_rank, sum_of_ranks, largest_rank));
           }))
      .def("factor", &factor, nb::arg(), nb::arg().none())
      .def("logdet", &logdet)
      .def("sample", &sample, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("save",
           [](const AnyHMatrix& matrix, Call& call, const Path& path) {
             on_matrix(call, matrix, [&](const auto& a) { a.save(path); });
           })
      .def("plot", [](const AnyHMatrix& matrix, Call& call, const Path& path) {
        on_matrix(call, matrix, [&](const auto& a) { a.plot(path); });
      });
}

}  // namespace

void bind_hmatrix(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<std::string, std::optional<double>, std::optional<Complex128>,
                    std::optional<double>, std::vector<double>>(),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg());
  bind_factorization(module);
  bind_matrix(module);
  module.def("from_kernel", &from_kernel, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg(), nb::arg().none());
  module.def("from_entries", &from_entries, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none());
  module.def("load", &load, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("saved_dtype",
             [](const Path& path) { return std::string_view(element_of(saved_type(path)).name); });
}

}  // namespace lapilli::python
