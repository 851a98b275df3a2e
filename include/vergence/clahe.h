// Contrast-limited adaptive histogram equalisation, of u8, u16, i16 or f32 pictures.
//
// A picture is grey, grey with alpha, RGB or RGBA. Results have its type and shape. A form that takes `out`
// fills it: it may have any layout, may be on the host, and must not overlap the picture.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

namespace detail {
struct ClaheData;
}

struct Tiles {
  int columns = 8;
  int rows = 8;
};

/// The values from `low` to `high`, both included.
struct ValueRange {
  double low = 0;
  double high = 0;
};

/// Each image's own least and greatest value.
struct AutoRange {};

struct ClaheOptions {
  /// How many times the mean count a bin may hold, which limits the gain in contrast. 0 is no limit.
  double clip_limit = 2;
  Tiles tiles{};
  /// The values that the bins cover; others are clamped. By default all of an integer type's, and for f32
  /// the automatic range.
  std::optional<std::variant<ValueRange, AutoRange>> range{};
  /// From 2 to 65,536. By default 256, but 65,536 for 16 bits without a `range`, as in OpenCV.
  std::optional<int> bins{};
};

AnyImage clahe(Context& context, ImageView image, const ClaheOptions& options = {});
void clahe(Context& context, ImageView image, MutableImageView out, const ClaheOptions& options = {});

/// Throws what `clahe` would for these options, whatever the image.
void check_clahe(const ClaheOptions& options);

/// Where a patch's top-left pixel lies in its raster.
struct Origin {
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// The tables of a raster, or of each raster of a batch. They never change, and copies share them. On a GPU
/// they are ready in the order of the stream that made them.
class ClaheTables {
 public:
  explicit ClaheTables(std::shared_ptr<const detail::ClaheData> data) : data_(std::move(data)) {}

  /// Of the raster.
  ElementType type() const;
  const Shape& shape() const;
  Device device() const;

  const detail::ClaheData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::ClaheData> data_;
};

/// The first half of `clahe`.
ClaheTables clahe_tables(Context& context, ImageView image, const ClaheOptions& options = {});

/// The second half: the bytes that `clahe` gives for the part of the raster that `patch` is. The tables are
/// on the host or on the context's device.
AnyImage apply_clahe(Context& context, const ClaheTables& tables, ImageView patch, Origin origin = {});
void apply_clahe(Context& context, const ClaheTables& tables, ImageView patch, Origin origin,
                 MutableImageView out);

/// Makes the tables of a raster that is never in memory as a whole. Each call takes a context on the device
/// that the first was on.
class ClaheCounter {
 public:
  /// The range cannot be automatic, so f32 needs one.
  ClaheCounter(Context& context, ElementType type, const Shape& raster, const ClaheOptions& options = {});
  ClaheCounter(ClaheCounter&&) noexcept;
  ClaheCounter& operator=(ClaheCounter&&) noexcept;
  ~ClaheCounter();

  /// Counts a patch. Patches have any size and order, and must not overlap.
  void add(Context& context, ImageView patch, Origin origin);

  /// Those of `clahe_tables`. Throws unless the patches have covered the raster.
  ClaheTables tables(Context& context) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vergence
