#pragma once

// What the files that define the public routines share.

#include <utility>

#include "lapilli/error.hpp"
#include "lapilli/linalg.hpp"
#include "tensor/attempts.hpp"
#include "tensor/operands.hpp"
#include "tensor/primitives.hpp"

namespace lapilli::tensor {

inline constexpr std::string_view kMatrix = "the matrix";
inline constexpr std::string_view kSecondMatrix = "the second matrix (b)";
inline constexpr std::string_view kFactor = "the factor";
inline constexpr std::string_view kRightHandSide = "the right-hand side";
inline constexpr std::string_view kDiagonal = "the diagonal";
inline constexpr std::string_view kOffDiagonal = "the off-diagonal";
inline constexpr std::string_view kPivots = "the list of pivots";
inline constexpr std::string_view kValues = "the list of values";
inline constexpr std::string_view kVectors = "the matrix of vectors";

/// Makes a vector of the arguments by moving them, where a braced list would copy.
template <class... Arguments>
std::vector<Argument> list_of(Arguments... arguments) {
  std::vector<Argument> list;
  list.reserve(sizeof...(Arguments));
  (list.push_back(std::move(arguments)), ...);
  return list;
}

template <Scalar T>
Routine routine_on(const Invocation& call, const TensorView<T>& a, Form form,
                   std::string_view name = kMatrix) {
  return {call, dtype_of<T>, list_of(Argument(a, form, name))};
}

/// The Routine for a matrix and a right-hand side. The caller must check that their rows match.
template <Scalar T>
Routine routine_on(const Invocation& call, const TensorView<T>& a, Form form,
                   const TensorView<T>& b, std::string_view name = kMatrix) {
  return {call, dtype_of<T>,
          list_of(Argument(a, form, name), Argument(b, Form::right_hand_side, kRightHandSide))};
}

inline double volume(Index a, Index b, Index c) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

inline double cube(Index n) { return volume(n, n, n); }

/// Runs `body(chunk, fast_math)` at any size, and without fast math if its workspace does not fit.
template <class Body>
void run_fast_if_it_fits(Routine& routine, double fmas, const Body& body) {
  const auto run = [&](bool fast_math) {
    routine.run_at_any_size(fmas, [&](Chunk& chunk) { body(chunk, fast_math); });
  };
  if (ContextAccess::state(routine.context()).math != Math::fast) return run(false);
  Attempts attempts(routine);
  if (!attempts.fits([&] { run(true); })) attempts.finish_with([&] { run(false); });
}

/// The layout of a working copy. A group keeps the input's, since transposing is slow on the host.
/// But a paged copy must be column-major, or reading a panel would read most of the file.
template <Scalar T>
Layout working_layout(const Chunk& chunk, const Input<T>& input) {
  const bool is_paged = ContextAccess::state(chunk.routine.context()).host_copy_is_paged;
  return chunk.w.group != nullptr && !is_paged ? input.layout() : Layout::col_major;
}

/// Memory for a solution, in the best layout. A conjugated factor needs right-hand sides in its own
/// layout. Otherwise cuBLAS is fastest on column-major ones, unless they are a batch, a great many,
/// or both long and many.
template <Scalar T>
MatrixBatch<T> space_to_solve_in(Chunk& chunk, const Output<T>& x, ConstMatrixBatch<T> factor,
                                 bool conjugated) {
  if (chunk.w.group != nullptr && x.matrices().cols > 1) return x.own_space(chunk);
  if (is_complex<T> && conjugated) return x.space(chunk, factor.layout);
  const MatrixBatch<T>& all = x.matrices();
  const bool vendors = chunk.count == 1 && all.cols <= std::min<Index>(all.rows, 2048);
  return x.space(chunk, all.cols == 1 || vendors ? Layout::col_major : all.layout);
}

}  // namespace lapilli::tensor

/// Instantiates a primitive and its public wrapper.
#define LAPILLI_BOTH_FORMS(Result, name, ...)                           \
  template Result tensor::name(const tensor::Invocation&, __VA_ARGS__); \
  template Result name(Context&, __VA_ARGS__);
