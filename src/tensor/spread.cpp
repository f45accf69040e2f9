#include "tensor/spread.hpp"

#include "dense/blas/blas.hpp"
#include "runtime/device_choice.hpp"

namespace lapilli::tensor {

Spread::Spread(Routine& routine)
    : routine_(routine),
      call_(routine.start_call(kMaxGpus)),
      traffics_(call_.devices().size()),
      scheduler_(call_, StopAt::nothing),
      flow_(scheduler_) {}

Spread::~Spread() {
  for (const Traffic& traffic : traffics_) traffic.add_to(call_.state());
}

void Spread::run(const std::function<void()>& algorithm) {
  const auto run_member = [&] {
    const dense::TaskFlow::Frame frame(flow_);
    algorithm();
    check();
  };
  const Index count = routine_.batch().count();
  const double flops = flow_.prepare(run_member);
  if (routine_.is_dry_run) return;
  routine_.note_start();
  scheduler_.run(flops * static_cast<double>(count), [&] {
    for (member_ = 0; member_ < count; ++member_) run_member();
  });
}

void Spread::on(int device, dense::Dependencies dependencies, std::function<void(Chunk&)> work) {
  flow_.urgent(device).submit(
      0, dependencies, [this, device, member = member_, work = std::move(work)](dense::Worker& w) {
        Chunk chunk{routine_, w, traffics_.at(device), member, 1};
        work(chunk);
      });
}

template <Scalar T>
void load_hermitian_columns(Chunk& chunk, const Input<T>& input, Triangle triangle, Range cols,
                            MatrixBatch<T> to) {
  const bool lower = triangle == Triangle::lower;
  const Range direct = lower ? Range{cols.end, to.rows} : Range{0, cols.begin};
  const Range mirrored = lower ? Range{0, cols.begin} : Range{cols.end, to.rows};
  const auto rows = [&](Range range) { return to.take_rows(range.begin, range.size()); };
  input.load_block(chunk, direct.begin, cols.begin, rows(direct), {});
  input.load_block(chunk, cols.begin, mirrored.begin, rows(mirrored).transposed(),
                   {.conjugate = true});
  input.load_block(chunk, cols.begin, cols.begin, rows(cols),
                   {part_of(triangle), true, false, true});
  dense::Blas<T>::mirror(chunk.w, lower ? rows(cols) : rows(cols).transposed());
}

#define LAPILLI_HERMITIAN_COLUMNS(T) \
  template void load_hermitian_columns(Chunk&, const Input<T>&, Triangle, Range, MatrixBatch<T>);
LAPILLI_FOR_EACH_SCALAR(LAPILLI_HERMITIAN_COLUMNS)

}  // namespace lapilli::tensor
