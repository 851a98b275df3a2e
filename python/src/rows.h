// Keypoints and matches, whose rows in use may be counted on a GPU, on their way in and out.
#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "call.h"
#include "forks.h"
#include "vergence/keypoints.h"
#include "vergence/match.h"

namespace vergence::python {

/// A count of rows that is still on a GPU.
struct QueuedCount {
  Place place;  ///< Comes first, so that the stream outlives the count.
  std::unique_ptr<RowCount, DeleteUnlessInherited> count;
  std::int64_t capacity;
  bool is_captured;  ///< Each replay of its graph rewrites it.
};

/// An array that has a row for each keypoint or match.
struct Field {
  const char* name;
  ElementType type;
  std::int64_t width = 1;  ///< 1 has no axis.
  bool is_2x2 = false;
};

/// The arrays of a result. On a GPU they keep their capacity, and elsewhere they are cut to the rows in use.
class RowOutputs {
 public:
  /// The fields come in the order in which the operation allocates them.
  RowOutputs(Call& call, std::int64_t capacity, std::span<const Field> fields);

  /// Within the call's work: hands over an image for each field.
  void deliver(Context& context, const RowCount& count, std::initializer_list<AnyImage*> images);
  /// The arrays by name, and a QueuedCount or None.
  nb::tuple finish();

 private:
  Call& call_;
  std::int64_t capacity_;
  bool stays_queued_;
  std::vector<std::pair<const char*, Output>> outputs_;
  RowCount count_;
  bool is_captured_ = false;
};

/// An argument that is a pair as `RowOutputs::finish` gives it, or else the one array that the call needs.
class RowInputs {
 public:
  RowInputs(Call& call, std::string_view name, nb::handle value);

  /// The first field that is taken says how many rows the others must have. A width of 0 accepts any.
  ImageView required(const Field& field);
  /// An empty view if the field is None.
  ImageView optional(const Field& field);

  RowCount count() const { return queued_ == nullptr ? RowCount() : *queued_->count; }

 private:
  nb::handle array_of(const Field& field) const;

  Call& call_;
  std::string_view name_;
  nb::handle value_;
  nb::handle arrays_;  ///< Null for a single array.
  const QueuedCount* queued_ = nullptr;
  std::optional<std::int64_t> rows_;
};

namespace fields {

inline constexpr Field xy{"xy", ElementType::f32, 2};
inline constexpr Field size{"size", ElementType::f32};
inline constexpr Field angle{"angle", ElementType::f32};
inline constexpr Field octave{"octave", ElementType::i32};
inline constexpr Field sign{"sign", ElementType::i32};
inline constexpr Field indices{"indices", ElementType::i32, 2};

constexpr Field descriptors(std::int64_t length = 0) { return {"descriptors", ElementType::f32, length}; }

}  // namespace fields

inline constexpr std::array surf_types{ElementType::u8, ElementType::u16, ElementType::f32};
inline constexpr Accepted surf_picture{surf_types, 2, 3, 4, picture_shapes};

}  // namespace vergence::python
