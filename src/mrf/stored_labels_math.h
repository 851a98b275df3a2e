// A label vector of any length, in the CPU's cache or in a GPU's shared memory.
#if defined(VERGENCE_MRF_STORED_LABELS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_STORED_LABELS_MATH_H_
#undef VERGENCE_MRF_STORED_LABELS_MATH_H_
#else
#define VERGENCE_MRF_STORED_LABELS_MATH_H_
#endif

#include <cstdint>

#include "mrf/part_math.h"
#include "mrf/problem.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {

/// `Team` is the threads that share the vector: its `size`, `rank()`, `sync()` and `least(part)`.
/// `Count` is the padded number of labels, or 0 where that is only known at run time.
///
/// Beyond what send_message needs, every label vector of the solver has:
///   fill(f)          sets each part i to f(i), which may not read other parts
///   first_label(i)   the lowest of this thread's four labels in part i
///   holds(i)         whether those labels exist
///   leads()          true in one thread of the team
///   row(n)           the nth of the caller's rows: a value per label, with get(i) and set(i, part)
template <class Team, int Count = 0>
class StoredLabels {
 public:
  static constexpr int most_labels = Count > 0 ? Count : mrf::most_labels;

  class Row {
   public:
    VG_INLINE explicit Row(float* values) : values_(values) {}
    VG_INLINE Part get(int part) const { return load_part(values_ + quad(part) * part_floats); }
    VG_INLINE void set(int part, Part values) { store_part(values_ + quad(part) * part_floats, values); }

   private:
    float* values_;
  };

  /// The floats of scratch memory for `labels` padded labels and `rows` of the caller's.
  static constexpr int scratch_floats(int labels, int rows) { return (own_rows + rows) * row_floats(labels); }

  VG_INLINE StoredLabels(float* scratch, int labels)
      : labels_(labels), scratch_(scratch + part_floats), values_(row_start(0)), spare_(row_start(1)) {
    if (leads()) {
      guard_ends(values_);
      guard_ends(spare_);
    }
  }

  VG_INLINE int parts() const { return parts_of(count()); }
  VG_INLINE int first_label(int part) const { return 4 * quad(part); }
  VG_INLINE bool holds(int part) const { return Team::size == 1 || first_label(part) < count(); }
  VG_INLINE bool leads() const { return Team::rank() == 0; }
  VG_INLINE Row row(int index) const { return Row(row_start(own_rows + index)); }

  template <class Value>
  VG_INLINE void fill(const Value& value) {
    Team::sync();
    lowest_ = splat(infinity);
    for (int part = 0; part < parts(); ++part) {
      const Part values = forbid_unless_held(part, value(part));
      Row(values_).set(part, values);
      lowest_ = min(lowest_, values);
    }
    Team::sync();
  }

  template <class Value>
  VG_INLINE void replace(const Value& value) {
    for (int part = 0; part < parts(); ++part) Row(spare_).set(part, forbid_unless_held(part, value(part)));
    flip();
  }

  /// The least value that the last fill() set.
  VG_INLINE Part min_all() const { return Team::least(lowest_); }
  VG_INLINE Part part(int part) const { return at(quad(part)); }

  // Distances are powers of two.
  VG_INLINE Part below(int part, int distance) const {
    const int here = quad(part);
    if (distance == 1) return window<3>(at(here - 1), at(here));
    if (distance == 2) return window<2>(at(here - 1), at(here));
    return at(here >= distance / 4 ? here - distance / 4 : -1);
  }
  VG_INLINE Part above(int part, int distance) const {
    const int here = quad(part);
    if (distance == 1) return window<1>(at(here), at(here + 1));
    if (distance == 2) return window<2>(at(here), at(here + 1));
    return at(here + distance / 4 < count() / 4 ? here + distance / 4 : -1);
  }

  /// Sets value i to the least of value j plus weight * (i - j)^2.
  ///
  /// The best j never falls as i rises. So the labels are visited at ever finer spacing, and each searches
  /// only between the best j of its two neighbours: n log n in all, and parallel within a spacing.
  VG_INLINE void take_lower_envelope(const PerPixel<float>& weights) {
    float* sources = row_start(2);
    for (int spacing = most_labels; spacing > 0; spacing /= 2) {
      for (int i = spacing * (2 * Team::rank() + 1) - 1; i < count(); i += 2 * spacing * Team::size) {
        for (int pixel = 0; pixel < part_pixels; ++pixel) {
          const int first = i >= spacing ? static_cast<int>(sources[place(pixel, i - spacing)]) : 0;
          const int last =
              i + spacing < count() ? static_cast<int>(sources[place(pixel, i + spacing)]) : count() - 1;
          float best = infinity;
          int source = first;
          for (int j = first; j <= last; ++j) {
            const float value =
                values_[place(pixel, j)] + weights[pixel] * static_cast<float>((i - j) * (i - j));
            source = value < best ? j : source;
            best = value < best ? value : best;
          }
          spare_[place(pixel, i)] = best;
          sources[place(pixel, i)] = static_cast<float>(source);
        }
      }
      Team::sync();
    }
    flip();
  }

 private:
  static constexpr int own_rows = 3;

  static constexpr int parts_of(int labels) { return (labels / 4 + Team::size - 1) / Team::size; }
  // A row has a forbidden part at each end, so that shifts need no test.
  static constexpr int row_floats(int labels) { return (parts_of(labels) * Team::size + 2) * part_floats; }
  VG_INLINE static int quad(int part) { return part * Team::size + Team::rank(); }
  VG_INLINE static int place(int pixel, int label) {
    return (label & ~3) * part_pixels + 4 * pixel + (label & 3);
  }

  VG_INLINE int count() const { return Count > 0 ? Count : labels_; }
  VG_INLINE float* row_start(int index) const { return scratch_ + index * row_floats(count()); }
  VG_INLINE Part at(int quad) const { return load_part(values_ + quad * part_floats); }
  VG_INLINE Part forbid_unless_held(int part, Part values) const {
    return holds(part) ? values : splat(infinity);
  }

  VG_INLINE void guard_ends(float* row) const {
    store_part(row - part_floats, splat(infinity));
    store_part(row + parts() * Team::size * part_floats, splat(infinity));
  }

  VG_INLINE void flip() {
    Team::sync();
    float* written = spare_;
    spare_ = values_;
    values_ = written;
  }

  Part lowest_ = splat(infinity);
  int labels_;
  float* scratch_;
  float* values_;
  float* spare_;
};

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#endif
