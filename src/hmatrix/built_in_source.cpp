#include <fmt/core.h>

#include <numbers>

#include "blocks/filling.hpp"
#include "hmatrix/kernels.hpp"
#include "hmatrix/sources.hpp"
#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::hmatrix {
namespace {

using Kind = Radial::Kind;

Kind kind_of(const Kernel& kernel) {
  constexpr std::array<std::string_view, 5> kNames{"laplace", "helmholtz", "yukawa", "gaussian",
                                                   "matern"};
  const auto* const found = std::ranges::find(kNames, kernel.name);
  if (found == kNames.end()) {
    throw InvalidArgument(fmt::format(
        "unknown kernel '{}': the kernels are laplace, helmholtz, yukawa, gaussian and matern",
        kernel.name));
  }
  const auto kind = static_cast<Kind>(found - kNames.begin());
  const auto require = [&](bool needed, bool given, std::string_view parameter) {
    if (needed == given) return;
    throw InvalidArgument(fmt::format("the {} kernel {} {}", kernel.name,
                                      needed ? "needs a" : "takes no", parameter));
  };
  require(kind >= Kind::yukawa, kernel.length || !kernel.lengths.empty(), "length");
  if (kind == Kind::yukawa) require(false, !kernel.lengths.empty(), "length for each axis");
  if (kernel.length && !kernel.lengths.empty())
    throw InvalidArgument("a kernel takes one length, or one for each axis, but not both");
  require(kind == Kind::helmholtz, kernel.wavenumber.has_value(), "wavenumber");
  if (kind != Kind::matern) require(false, kernel.nu.has_value(), "nu");
  return kind;
}

double checked_length(double length) {
  if (length > 0 && std::isfinite(length)) return length;
  throw InvalidArgument(fmt::format("length must be positive and finite, not {}", length));
}

Radial radial_of(const Kernel& kernel, double unit) {
  Radial radial{kind_of(kernel), 1 / (4 * std::numbers::pi) / unit};
  if (kernel.length || !kernel.lengths.empty())
    radial.decay = unit / checked_length(kernel.length.value_or(1));
  if (const auto wavenumber = kernel.wavenumber) {
    if (!is_finite(*wavenumber) || wavenumber->imag() < 0)
      throw InvalidArgument(
          "wavenumber must be finite, and its imaginary part must not be negative");
    radial.frequency = wavenumber->real() * unit;
    radial.decay = wavenumber->imag() * unit;
  }
  if (radial.kind == Kind::gaussian) radial.decay /= std::numbers::sqrt2;
  if (radial.kind == Kind::matern) {
    const double nu = kernel.nu.value_or(1.5);
    if (nu != 0.5 && nu != 1.5 && nu != 2.5)
      throw InvalidArgument(fmt::format("nu must be 0.5, 1.5 or 2.5, not {}", nu));
    radial.decay *= std::sqrt(2 * nu);
    radial.linear = nu > 1 ? 1 : 0;
    radial.quadratic = nu > 2 ? 1.0 / 3 : 0;
  }
  // The decay must be finite, since Inf times a distance of zero would give NaN.
  radial.decay = std::min(radial.decay, std::numeric_limits<double>::max());
  return radial;
}

}  // namespace

std::vector<double> units_of(const Kernel& kernel, Index dimensions) {
  std::ignore = kind_of(kernel);
  if (!kernel.lengths.empty() && std::ssize(kernel.lengths) != dimensions) {
    throw InvalidArgument(
        fmt::format("there are {} lengths, but the points have {} coordinates each",
                    kernel.lengths.size(), dimensions));
  }
  std::ranges::for_each(kernel.lengths, checked_length);
  return kernel.lengths;
}

Source built_in_source(const Kernel& kernel, const Clouds& clouds, bool complex) {
  const Radial radial = radial_of(kernel, clouds.unit);
  if (radial.kind == Kind::helmholtz && !complex)
    throw InvalidArgument("the helmholtz kernel needs a complex type");
  const auto on = [radial, &clouds, complex](Device& device) -> Fill {
    const auto copies = std::make_shared<std::vector<Buffer>>();
    const bool on_host = device.place().on_host();
    const auto share = [&](const std::vector<Point>& points) {
      return on_host
                 ? points.data()
                 : reinterpret_cast<const Point*>(
                       copies
                           ->emplace_back(blocks::upload(device, std::as_bytes(std::span(points))))
                           .get());
    };
    const auto share_both = [&](const Cloud& cloud) {
      return std::pair(share(cloud.points), reinterpret_cast<const double*>(share(cloud.further)));
    };
    const auto rows = share_both(clouds.sides.front());
    const auto cols = clouds.same_points() ? rows : share_both(clouds.sides.back());
    const RadialEntries entries{radial,      rows.first,  cols.first,
                                rows.second, cols.second, 3 * clouds.sides.front().groups()};
    return [entries, complex, on_host, copies](const EntryRequests& requests) {
      (on_host ? fill_on_cpu : gpu::back_end().hmatrix->fill)(complex, entries, requests);
    };
  };
  // A cluster's sample points span only three dimensions, so beyond those the blocks are verified.
  return {Source::Runs::anywhere, on, ops::Limits<double>::kRoundoff, !clouds.is_beyond_3d(),
          radial};
}

}  // namespace lapilli::hmatrix
