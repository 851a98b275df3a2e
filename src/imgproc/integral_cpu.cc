// The integral image on the CPU. A column is always summed from the top down, so that float sums do not
// depend on the number of bands.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/integral_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/interruption.h"
#include "core/lanes.h"
#include "core/parallel_for.h"
#include "core/rounding.h"
#include "imgproc/integral_stages.h"
#include "imgproc/running_sums_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using integral_stages::Job;
using integral_stages::term_of;

/// Less than this is not worth waking a thread for.
constexpr std::int64_t values_per_task = 200'000;
/// It keeps the bands' column sums smaller than the image.
constexpr std::int64_t least_band_height = 32;

/// `term_of` for a vector.
template <class Sum, class T>
VG_INLINE Lanes<Sum> load_terms(const T* values, bool squared) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint32_t, double>;
  auto terms = Lanes<Wide, Lanes<Sum>::size>::load(values);
  if (squared) terms = terms * terms;
  if constexpr (sizeof(Wide) == sizeof(Sum)) {
    return terms.raw;
  } else {
    return hn::PromoteTo(typename Lanes<Sum>::Tag(), terms.raw);
  }
}

template <class T, class Sum>
struct Integrator {
  const Job& job;
  std::int64_t length = job.width * job.channels;
  std::int64_t bands = 1;
  /// A row of column sums for each band of each plane, where there are several bands.
  Sum* above = nullptr;

  std::int64_t stride() const { return round_up(length, Lanes<Sum>::size); }
  std::int64_t top_of(std::int64_t band) const { return job.height * band / bands; }
  const T* row(std::int64_t plane, std::int64_t y) const {
    return reinterpret_cast<const T*>(job.image.row(plane, y));
  }

  void sum_columns(std::int64_t plane, std::int64_t begin, std::int64_t end) const {
    const bool squared = job.squared;
    Sum* sums = above + plane * bands * stride();
    std::fill(sums + begin, sums + end, 0);
    for (std::int64_t band = 1; band < bands; ++band) {
      std::copy(sums + begin, sums + end, sums + stride() + begin);
      sums += stride();
      for (std::int64_t y = top_of(band - 1); y < top_of(band); ++y) {
        const T* values = row(plane, y);
        std::int64_t i = begin;
        for (; i + Lanes<Sum>::size <= end; i += Lanes<Sum>::size) {
          (Lanes<Sum>::load(sums + i) + load_terms<Sum>(values + i, squared)).store(sums + i);
        }
        for (; i < end; ++i) sums[i] += term_of<Sum>(values[i], squared);
      }
    }
  }

  Sum* table_row(std::int64_t plane, std::int64_t y) const {
    return reinterpret_cast<Sum*>(job.table.row(plane, y));
  }

  /// Adds from left to right, so that floats round alike in every layout. Rows hide each other's latency.
  template <int Channels, int Rows>
  void fill_in_order(std::int64_t plane, std::int64_t y, Sum* columns) const {
    std::array<const T*, Rows> values;
    std::array<Sum*, Rows> sums;
    for (int r = 0; r < Rows; ++r) {
      values[r] = row(plane, y + r);
      sums[r] = std::fill_n(table_row(plane, y + r + 1), Channels, 0);
    }
    std::array<std::array<Sum, Channels>, Rows> running{};
    const bool squared = job.squared;
    for (std::int64_t i = 0, all = length; i < all; i += Channels) {
      VG_UNROLL
      for (int c = 0; c < Channels; ++c) {
        Sum column = columns[i + c];
        VG_UNROLL
        for (int r = 0; r < Rows; ++r) {
          column += term_of<Sum>(values[r][i + c], squared);
          sums[r][i + c] = running[r][c] += column;
        }
        columns[i + c] = column;
      }
    }
  }

  template <int Channels>
  void fill_in_order(std::int64_t plane, std::int64_t y, std::int64_t bottom, Sum* columns) const {
    constexpr int rows = Channels == 1 ? 4 : 2;
    for (; y + rows <= bottom; y += rows) fill_in_order<Channels, rows>(plane, y, columns);
    for (; y < bottom; ++y) fill_in_order<Channels, 1>(plane, y, columns);
  }

  void fill_in_vectors(std::int64_t plane, std::int64_t y, std::int64_t bottom, Sum* columns) const {
    const bool squared = job.squared;
    const int channels = job.channels;
    const std::int64_t all = length;
    const std::int64_t in_vectors = channels <= Lanes<Sum>::size ? all - all % Lanes<Sum>::size : 0;
    RunningSums<Sum> running(channels);
    for (; y < bottom; ++y) {
      const T* values = row(plane, y);
      Sum* sums = std::fill_n(table_row(plane, y + 1), channels, 0);
      running.restart();
      std::int64_t i = 0;
      for (; i < in_vectors; i += Lanes<Sum>::size) {
        const Lanes<Sum> column = Lanes<Sum>::load(columns + i) + load_terms<Sum>(values + i, squared);
        column.store(columns + i);
        running.add(column).store(sums + i);
      }
      for (; i < all; ++i) {
        columns[i] += term_of<Sum>(values[i], squared);
        sums[i] = sums[i - channels] + columns[i];
      }
    }
  }

  void fill_band(const Context& context, std::int64_t plane, std::int64_t band, Sum* columns) const {
    constexpr std::int64_t rows_between_stops = 256;
    if (band == 0) std::fill_n(table_row(plane, 0), length + job.channels, 0);
    for (std::int64_t y = top_of(band); y < top_of(band + 1); y += rows_between_stops) {
      stop_if_asked(context);
      const std::int64_t bottom = std::min(y + rows_between_stops, top_of(band + 1));
      if constexpr (std::is_integral_v<T>) {
        fill_in_vectors(plane, y, bottom, columns);
      } else {
        if (job.channels == 1) fill_in_order<1>(plane, y, bottom, columns);
        if (job.channels == 2) fill_in_order<2>(plane, y, bottom, columns);
        if (job.channels == 3) fill_in_order<3>(plane, y, bottom, columns);
        if (job.channels == 4) fill_in_order<4>(plane, y, bottom, columns);
      }
    }
  }

  void run(Context& context) {
    const std::int64_t values = length * job.height;
    const std::int64_t workers =
        std::clamp<std::int64_t>(values * job.planes / values_per_task, 1, concurrency(context));
    bands = std::clamp<std::int64_t>(job.height / least_band_height, 1, divide_up(workers, job.planes));
    const std::int64_t rows_of_sums = bands > 1 ? job.planes * bands : std::min(workers, job.planes);
    const Buffer scratch = context.allocate(rows_of_sums * stride() * sizeof(Sum));
    above = static_cast<Sum*>(scratch.data());
    parallel_for(context, bands > 1 ? rows_of_sums : 0, [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
      const auto left_of = [&](std::int64_t strip) {
        return std::min(round_up(length * strip / bands, 64), length);
      };
      for (std::int64_t i = begin; i < end; ++i)
        sum_columns(i / bands, left_of(i % bands), left_of(i % bands + 1));
    });
    parallel_for(context, rows_of_sums, [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
      for (std::int64_t i = begin; i < end; ++i) {
        Sum* columns = above + i * stride();
        for (std::int64_t task = i; task < job.planes * bands; task += rows_of_sums) {
          if (bands == 1) std::fill_n(columns, length, 0);
          fill_band(context, task / bands, task % bands, columns);
        }
      }
    });
  }
};

void run_integral(Context& context, const Job& job) {
  integral_stages::with_types(job, [&](auto value, auto sum) HWY_ATTR {
    Integrator<decltype(value), decltype(sum)>{job}.run(context);
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(run_integral);

template <>
void integral_stages::Backend<Device::Kind::cpu>::run(Context& context, const Job& job) {
  HWY_DYNAMIC_DISPATCH(run_integral)(context, job);
}

}  // namespace vergence
#endif
