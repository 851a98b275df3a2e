// The order of CLAHE's stages, for a whole image and for patches.
#include "vergence/clahe.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/require_memory.h"
#include "core/sizes.h"
#include "core/with_backend.h"
#include "core/zeros.h"
#include "imgproc/clahe_stages.h"
#include "imgproc/luminance.h"
#include "imgproc/operands.h"
#include "vergence/error.h"

namespace vergence {

struct detail::ClaheData {
  clahe_stages::Plan plan;
  Shape raster;
  Buffer tables;
  Buffer extremes;
};

namespace {

using namespace clahe_stages;
using detail::ClaheData;

/// A batch is worked on in groups whose tables take about this much.
constexpr std::int64_t group_table_bytes = std::int64_t{34} << 20;

bool is_empty(const Shape& shape) { return shape.width == 0 || shape.height == 0 || shape.batch == 0; }

std::int64_t entries_of(const Plan& plan, std::int64_t images) {
  return saturating_product({images, plan.tiles(), plan.stride()});
}

std::int64_t table_bytes(const Plan& plan, std::int64_t images) {
  return saturating_product({entries_of(plan, images), sizeof(Entry)});
}

Needs needs_of(const ImageView& picture) {
  return picture.shape.channels == 1 ? Needs::matching_rows_or_same : Needs::aligned_elements;
}

/// The levels that are counted and looked up: a grey picture itself, and the luminance of any other.
class Grey {
 public:
  Grey(Context& context, const Plan& plan, const ImageView& picture, Origin origin = {})
      : picture_(picture),
        job_{plan, nullptr, picture, span(origin.x, picture.shape.width),
             span(origin.y, picture.shape.height)} {
    if (picture.shape.channels == 1) return;
    luminance_ = luminance_of(context, plan, picture);
    job_.patch = luminance_;
  }

  void count(Context& context, const Buffer& counts) const {
    with_backend<Backend>(context,
                          [&](auto on) { on.count(context, job_, static_cast<Count*>(counts.data())); });
  }

  ClaheData tables(Context& context) {
    const std::int64_t images = picture_.shape.batch;
    const ClaheData data{job_.plan, picture_.shape, context.allocate(table_bytes(job_.plan, images)),
                         allocate_zeros(context, job_.plan.automatic ? images * sizeof(Extremes) : 0)};
    auto* extremes = static_cast<Extremes*>(data.extremes.data());
    job_.extremes = extremes;
    with_backend<Backend>(context, [&](auto on) {
      if (job_.plan.automatic) on.find_extremes(context, job_, extremes);
      on.tables_from_image(context, job_, static_cast<Entry*>(data.tables.data()));
    });
    return data;
  }

  /// It overwrites the luminance, so it comes last.
  void apply(Context& context, const ClaheData& data, const MutableImageView& out) {
    const bool is_grey = picture_.shape.channels == 1;
    job_.extremes = static_cast<const Extremes*>(data.extremes.data());
    with_backend<Backend>(context, [&](auto on) {
      on.apply(context, job_, static_cast<const Entry*>(data.tables.data()),
               is_grey ? out : luminance_.view());
      if (picture_.shape.channels > 2) on.recolour(context, job_, picture_, out);
    });
    if (picture_.shape.channels != 2) return;
    copy(context, luminance_, channel_of(out, 0));
    copy(context, channel_of(picture_, 1), channel_of(out, 1));
  }

 private:
  static Span span(std::int64_t start, std::int64_t length) {
    return {static_cast<int>(start), static_cast<int>(start + length)};
  }

  ImageView picture_;
  AnyImage luminance_;
  Job job_;
};

template <class Byte>
BasicImageView<Byte> images_of(BasicImageView<Byte> batch, std::int64_t first, std::int64_t most) {
  batch.data += first * batch.strides.batch;
  batch.shape.batch = std::min(most, batch.shape.batch - first);
  return batch;
}

void equalise(Context& context, const Plan& plan, const ImageView& image, const MutableImageView& out) {
  if (is_empty(image.shape)) return;
  const Operands operands(context, image, out, needs_of(image));
  const std::int64_t group = std::max<std::int64_t>(group_table_bytes / table_bytes(plan, 1), 1);
  for (std::int64_t first = 0; first < image.shape.batch; first += group) {
    Grey grey(context, plan, images_of(operands.image(), first, group));
    grey.apply(context, grey.tables(context), images_of(operands.out(), first, group));
  }
  operands.deliver(context);
}

Plan checked_plan(const Context& context, std::string_view operation, const ImageView& image,
                  const ClaheOptions& options) {
  check_image(context, operation, image);
  const Plan plan = plan_clahe(operation, image.type, image.shape, options);
  // The pool would refuse too, but could not say which options are to blame.
  if (const std::int64_t bytes = table_bytes(plan, 1); bytes > group_table_bytes) {
    require_memory(context, bytes,
                   fmt::format("{}: a grid of {}x{} tiles with {} bins", operation, options.tiles.columns,
                               options.tiles.rows, plan.bins));
  }
  return plan;
}

void check_patch(const Context& context, std::string_view operation, const ClaheData& data,
                 const ImageView& patch, Origin origin) {
  check_image(context, operation, patch);
  const Shape& raster = data.raster;
  if (patch.type != data.plan.type) {
    throw InvalidType(fmt::format("{}: the patch is {}, but must be {}, as the raster is", operation,
                                  to_string(patch.type), to_string(data.plan.type)));
  }
  if (patch.shape.channels != raster.channels || patch.shape.batch != raster.batch) {
    throw InvalidArgument(
        fmt::format("{}: the patch is {}, but must have the channels and the batch of the {} raster",
                    operation, to_string(patch.shape), to_string(raster)));
  }
  if (origin.x < 0 || origin.y < 0 || origin.x > raster.width - patch.shape.width ||
      origin.y > raster.height - patch.shape.height) {
    throw InvalidArgument(
        fmt::format("{}: origin is ({}, {}), but the {} patch must lie within the {} raster", operation,
                    origin.x, origin.y, to_string(patch.shape), to_string(raster)));
  }
}

void check_device(const Context& context, std::string_view what, Device device) {
  if (device == context.device()) return;
  throw InvalidArgument(fmt::format("{0} on {1}, but the context is on {2}; use a context on {1}", what,
                                    to_string(device), to_string(context.device())));
}

Buffer on_device(Context& context, const Buffer& buffer) {
  if (buffer.device() == context.device() || buffer.size() == 0) return buffer;
  const auto bytes_of = [](const Buffer& any) {
    return view_of(static_cast<std::uint8_t*>(any.data()), {static_cast<std::int64_t>(any.size()), 1},
                   any.device());
  };
  Buffer uploaded = context.allocate(buffer.size());
  copy(context, bytes_of(buffer), bytes_of(uploaded));
  return uploaded;
}

}  // namespace

AnyImage clahe(Context& context, ImageView image, const ClaheOptions& options) {
  const Plan plan = checked_plan(context, "clahe", image, options);
  AnyImage result(context, image.type, image.shape, {Memory::result});
  equalise(context, plan, image, result);
  return result;
}

void clahe(Context& context, ImageView image, MutableImageView out, const ClaheOptions& options) {
  const Plan plan = checked_plan(context, "clahe", image, options);
  check_output(context, "clahe", out, image.type, image.shape, image);
  equalise(context, plan, image, out);
}

ElementType ClaheTables::type() const { return data_->plan.type; }
const Shape& ClaheTables::shape() const { return data_->raster; }
Device ClaheTables::device() const { return data_->tables.device(); }

ClaheTables clahe_tables(Context& context, ImageView image, const ClaheOptions& options) {
  const Plan plan = checked_plan(context, "clahe_tables", image, options);
  if (is_empty(image.shape)) {
    return ClaheTables(std::make_shared<ClaheData>(ClaheData{plan, image.shape, context.allocate(0), {}}));
  }
  const Operands operands(context, image, needs_of(image));
  return ClaheTables(std::make_shared<ClaheData>(Grey(context, plan, operands.image()).tables(context)));
}

AnyImage apply_clahe(Context& context, const ClaheTables& tables, ImageView patch, Origin origin) {
  check_patch(context, "apply_clahe", tables.data(), patch, origin);
  AnyImage result(context, patch.type, patch.shape, {Memory::result});
  apply_clahe(context, tables, patch, origin, result);
  return result;
}

void apply_clahe(Context& context, const ClaheTables& tables, ImageView patch, Origin origin,
                 MutableImageView out) {
  const ClaheData& data = tables.data();
  check_patch(context, "apply_clahe", data, patch, origin);
  check_output(context, "apply_clahe", out, patch.type, patch.shape, patch);
  if (tables.device().is_cuda()) check_device(context, "apply_clahe: the tables are", tables.device());
  if (is_empty(patch.shape)) return;
  const Operands operands(context, patch, out, needs_of(patch));
  const ClaheData here{data.plan, data.raster, on_device(context, data.tables),
                       on_device(context, data.extremes)};
  Grey(context, data.plan, operands.image(), origin).apply(context, here, operands.out());
  operands.deliver(context);
}

struct ClaheCounter::State {
  ClaheData data;
  Buffer counts;
  std::vector<Region> counted{};
  std::int64_t pixels = 0;
  bool is_spoiled = false;

  void check(const Context& context) const {
    check_device(context, "ClaheCounter: the counts are", counts.device());
    if (is_spoiled) throw InvalidArgument("ClaheCounter: a patch was left half counted; start a new counter");
  }
};

ClaheCounter::ClaheCounter(Context& context, ElementType type, const Shape& raster,
                           const ClaheOptions& options) {
  const Plan plan = plan_clahe("ClaheCounter", type, raster, options);
  if (plan.automatic) {
    throw InvalidArgument(
        "ClaheCounter: range is automatic, but must be given, since no patch knows the raster's");
  }
  const std::int64_t bytes = saturating_product({entries_of(plan, raster.batch), sizeof(Count)});
  state_ = std::make_unique<State>(State{{plan, raster, {}, {}}, allocate_zeros(context, bytes)});
}

ClaheCounter::ClaheCounter(ClaheCounter&&) noexcept = default;
ClaheCounter& ClaheCounter::operator=(ClaheCounter&&) noexcept = default;
ClaheCounter::~ClaheCounter() = default;

void ClaheCounter::add(Context& context, ImageView patch, Origin origin) {
  State& state = *state_;
  state.check(context);
  check_patch(context, "ClaheCounter", state.data, patch, origin);
  if (is_empty(patch.shape)) return;
  const Region region{origin.x, origin.y, patch.shape.width, patch.shape.height};
  for (const Region& other : state.counted) {
    if (other.x >= region.x + region.width || region.x >= other.x + other.width ||
        other.y >= region.y + region.height || region.y >= other.y + other.height) {
      continue;
    }
    throw InvalidArgument(
        fmt::format("ClaheCounter: origin is ({}, {}), where the patch overlaps the one at ({}, {}), but "
                    "each pixel must be "
                    "counted once",
                    origin.x, origin.y, other.x, other.y));
  }
  const Operands operands(context, patch, needs_of(patch));
  const Grey grey(context, state.data.plan, operands.image(), origin);
  try {
    grey.count(context, state.counts);
  } catch (const Interrupted&) {
    state.is_spoiled = true;
    throw;
  }
  state.pixels += region.width * region.height;
  // Patches in reading order merge into rows, which keeps the list short.
  Region* last = state.counted.empty() ? nullptr : &state.counted.back();
  if (last != nullptr && last->y == region.y && last->height == region.height &&
      last->x + last->width == region.x) {
    last->width += region.width;
  } else {
    state.counted.push_back(region);
  }
}

ClaheTables ClaheCounter::tables(Context& context) const {
  const State& state = *state_;
  state.check(context);
  ClaheData data = state.data;
  const Shape& raster = data.raster;
  if (!is_empty(raster) && state.pixels != raster.width * raster.height) {
    throw InvalidArgument(
        fmt::format("ClaheCounter: the patches have {} pixels, but must cover the {} raster", state.pixels,
                    to_string(raster)));
  }
  data.tables = context.allocate(table_bytes(data.plan, raster.batch));
  if (!is_empty(raster)) {
    with_backend<Backend>(context, [&](auto on) {
      on.tables_from_counts(context, data.plan, raster.batch, static_cast<const Count*>(state.counts.data()),
                            static_cast<Entry*>(data.tables.data()));
    });
  }
  return ClaheTables(std::make_shared<ClaheData>(std::move(data)));
}

}  // namespace vergence
