// The integral image on the CPU. A column is always summed from the top down, so that float sums do not
// depend on the number of bands.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/integral_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/lanes.h"
#include "core/workers.h"
#include "imgproc/integral_stages.h"
#include "imgproc/prefetch.h"
#include "imgproc/running_sums_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using integral_stages::Job;
using integral_stages::term_of;

/// It keeps the bands' column sums smaller than the image.
constexpr std::int64_t least_band_height = 48;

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
  static constexpr int rows_at_once = std::is_integral_v<T> ? 1 : 4;
  /// Less than this is not worth waking a thread for.
  static constexpr std::int64_t values_per_task = std::is_integral_v<T> ? 800'000 / sizeof(Sum) : 50'000;

  const Job& job;
  std::int64_t length = job.width * job.channels;
  std::int64_t bands = 1;
  Sum* above = nullptr;

  std::int64_t stride() const { return round_up(length, 16); }
  std::int64_t top_of(std::int64_t band) const { return job.height * band / bands; }
  Sum* sums_above(std::int64_t plane, std::int64_t band) const {
    return above + (plane * (bands - 1) + band - 1) * stride();
  }
  const T* row(std::int64_t plane, std::int64_t y) const {
    return reinterpret_cast<const T*>(job.image.row(plane, y));
  }
  Sum* table_row(std::int64_t plane, std::int64_t y) const {
    return reinterpret_cast<Sum*>(job.table.row(plane, y));
  }

  void sum_columns(const Context& context, std::int64_t plane, std::int64_t begin, std::int64_t end) const {
    const bool squared = job.squared;
    for (std::int64_t band = 1; band < bands; ++band) {
      Sum* sums = sums_above(plane, band);
      for (std::int64_t i = begin; i < end; ++i) sums[i] = band == 1 ? 0 : sums[i - stride()];
      for (std::int64_t y = top_of(band - 1); y < top_of(band); ++y) {
        if (y % 1024 == 0) stop_if_asked(context);
        if (y + rows_ahead < job.height) prefetch(row(plane, y + rows_ahead) + begin, end - begin);
        const T* values = row(plane, y);
        std::int64_t i = begin;
        for (; i + Lanes<Sum>::size <= end; i += Lanes<Sum>::size) {
          (Lanes<Sum>::load(sums + i) + load_terms<Sum>(values + i, squared)).store(sums + i);
        }
        for (; i < end; ++i) sums[i] += term_of<Sum>(values[i], squared);
      }
    }
  }

  /// Adds from left to right, so that floats round alike in every layout. Rows hide each other's latency.
  template <int Channels, int Rows>
  void fill_in_order(const T* const* rows, Sum* columns, Sum* const* table_rows) const {
    std::array<const T*, Rows> values;
    std::array<Sum*, Rows> sums;
    std::copy_n(rows, Rows, values.begin());
    std::copy_n(table_rows, Rows, sums.begin());
    std::array<std::array<Sum, Channels>, Rows> running{};
    const bool squared = job.squared;
    const std::int64_t next_values = Rows * job.image.strides.row;
    const std::int64_t next_sums = Rows * job.table.strides.row;
    // Adds the columns' sums that `column(r, k)` gives, for `count` values from `i` on.
    const auto add_across = [&](std::int64_t i, int count, const auto& column) VG_LAMBDA {
      VG_UNROLL
      for (int k = 0; k < count; ++k) {
        VG_UNROLL
        for (int r = 0; r < Rows; ++r) sums[r][i + k] = running[r][k % Channels] += column(r, k);
      }
    };
    constexpr int lanes = Lanes<Sum>::size;
    constexpr int run = Channels == 3 ? 24 : 16;
    const std::int64_t all = length;
    std::int64_t i = 0;
    for (; i + run <= all; i += run) {
      alignas(line_bytes) std::array<std::array<Sum, run>, Rows> down;
      VG_UNROLL
      for (int k = 0; k < run; k += lanes) {
        Lanes<Sum> column = Lanes<Sum>::load(columns + i + k);
        VG_UNROLL
        for (int r = 0; r < Rows; ++r) {
          prefetch_at(values[r] + i + k, next_values);
          prefetch_at(sums[r] + i + k, next_sums);
          (column = column + load_terms<Sum>(values[r] + i + k, squared)).store(&down[r][k]);
        }
        column.store(columns + i + k);
      }
      add_across(i, run, [&](int r, int k) VG_LAMBDA { return down[r][k]; });
    }
    for (; i < all; i += Channels) {
      add_across(i, Channels, [&](int r, int k) VG_LAMBDA {
        return columns[i + k] += term_of<Sum>(values[r][i + k], squared);
      });
    }
  }

  VG_INLINE void fill_in_vectors(const T* values, Sum* columns, Sum* sums, RunningSums<Sum>& running) const {
    const bool squared = job.squared;
    const int channels = job.channels;
    const std::int64_t all = length;
    const std::int64_t in_vectors = channels <= Lanes<Sum>::size ? all - all % Lanes<Sum>::size : 0;
    running.restart();
    std::int64_t i = 0;
    for (; i < in_vectors; i += Lanes<Sum>::size) {
      prefetch_at(values + i, bytes_ahead);
      prefetch_at(sums + i, 4 * bytes_ahead);
      const Lanes<Sum> column = Lanes<Sum>::load(columns + i) + load_terms<Sum>(values + i, squared);
      column.store(columns + i);
      running.add(column).store(sums + i);
    }
    for (; i < all; ++i) {
      columns[i] += term_of<Sum>(values[i], squared);
      sums[i] = sums[i - channels] + columns[i];
    }
  }

  template <int Rows>
  VG_INLINE void fill_rows(std::int64_t plane, std::int64_t y, Sum* columns,
                           RunningSums<Sum>& running) const {
    const int channels = job.channels;
    std::array<const T*, Rows> values;
    std::array<Sum*, Rows> sums;
    for (int r = 0; r < Rows; ++r) {
      values[r] = row(plane, y + r);
      sums[r] = table_row(plane, y + r + 1) + channels;
      for (int c = 1; c <= channels; ++c) sums[r][-c] = 0;
    }
    if constexpr (std::is_integral_v<T>) {
      fill_in_vectors(values[0], columns, sums[0], running);
    } else {
      if (channels == 1) fill_in_order<1, Rows>(values.data(), columns, sums.data());
      if (channels == 2) fill_in_order<2, Rows>(values.data(), columns, sums.data());
      if (channels == 3) fill_in_order<3, Rows>(values.data(), columns, sums.data());
      if (channels == 4) fill_in_order<4, Rows>(values.data(), columns, sums.data());
    }
  }

  void fill_band(const Context& context, std::int64_t plane, std::int64_t band, Sum* columns) const {
    if (band == 0) {
      std::fill_n(table_row(plane, 0), length + job.channels, 0);
      std::fill_n(columns, length, 0);
    } else {
      std::copy_n(sums_above(plane, band), length, columns);
    }
    RunningSums<Sum> running(job.channels);
    const std::int64_t bottom = top_of(band + 1);
    std::int64_t y = top_of(band);
    for (; y + rows_at_once <= bottom; y += rows_at_once) {
      if (y % 256 < rows_at_once) stop_if_asked(context);
      fill_rows<rows_at_once>(plane, y, columns, running);
    }
    for (; rows_at_once > 1 && y < bottom; ++y) fill_rows<1>(plane, y, columns, running);
  }

  void run(Context& context) {
    const std::int64_t values = length * job.height * job.planes;
    const int workers = workers_for(context, values, values_per_task);
    bands = std::clamp<std::int64_t>(job.height / least_band_height, 1,
                                     divide_up<std::int64_t>(workers, job.planes));
    const Buffer column_sums = context.allocate(job.planes * (bands - 1) * stride() * sizeof(Sum));
    above = static_cast<Sum*>(column_sums.data());
    if (bands > 1) {
      const auto left_of = [&](std::int64_t strip) {
        return std::min(round_up(length * strip / bands, 64), length);
      };
      for_each_task(context, job.planes * bands, workers, 0, [&](std::int64_t i, void* /*scratch*/) {
        sum_columns(context, i / bands, left_of(i % bands), left_of(i % bands + 1));
      });
    }
    for_each_task(context, job.planes * bands, workers, stride() * sizeof(Sum),
                  [&](std::int64_t i, void* scratch) {
                    fill_band(context, i / bands, i % bands, static_cast<Sum*>(scratch));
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
