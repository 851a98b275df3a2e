// Fusion, one pixel at a time. No pixel depends on what became of another.
#pragma once

#include <cfloat>
#include <cmath>

#include "mvs/maps_math.h"

namespace vergence::multiview {

struct Vector3 {
  static VG_HOST_DEVICE Vector3 at(const float* values) { return {values[0], values[1], values[2]}; }

  VG_HOST_DEVICE Vector3 operator+(const Vector3& v) const { return {x + v.x, y + v.y, z + v.z}; }
  VG_HOST_DEVICE Vector3 operator*(float scale) const { return {x * scale, y * scale, z * scale}; }
  VG_HOST_DEVICE float dot(const Vector3& v) const { return x * v.x + y * v.y + z * v.z; }

  float x;
  float y;
  float z;
};

VG_HOST_DEVICE inline bool is_depth(float depth) { return depth > 0 && depth <= FLT_MAX; }

/// The point of a pixel at depth 1.
VG_HOST_DEVICE inline Vector3 ray_of(const Pinhole& pinhole, int x, int y) {
  return {(static_cast<float>(x) - pinhole.cx) / pinhole.fx,
          (static_cast<float>(y) - pinhole.cy) / pinhole.fy, 1};
}

VG_HOST_DEVICE inline void compute(const ShrinkMaps& stage, int x, int y) {
  const auto under = [](int i, int from, int to) {
    return static_cast<int>((2 * std::int64_t{i} + 1) * from / (2 * to));
  };
  const int column = under(x, stage.depth.width, stage.out_depth.width);
  const int row = under(y, stage.depth.height, stage.out_depth.height);
  const float* stored = stage.normals.row(row) + 3 * column;
  const Vector3 normal = Vector3::at(stored);
  const float ratio =
      normal.dot(ray_of(stage.pinhole, column, row)) / normal.dot(ray_of(stage.out_pinhole, x, y));
  stage.out_depth.row(y)[x] = stage.depth.row(row)[column] * (ratio > 0.95F && ratio < 1.05F ? ratio : 1);
  for (int i = 0; i < 3; ++i) stage.out_normals.row(y)[3 * x + i] = stored[i];
}

/// What a pixel of some view measured.
struct Sample {
  /// In the owner's frame.
  Vector3 point;
  Vector3 normal;
  /// The side of the square that has the area of the surface under the pixel.
  float footprint;
  std::int64_t offset;
};

/// Ordered by how far a pixel gets through the tests.
enum class Agreement : std::uint8_t { none, in_place, whole };

/// One of the owner's pixels, and its meetings with other views.
class Cluster {
 public:
  VG_HOST_DEVICE Cluster(const Fusion& fusion, int x, int y)
      : fusion_(fusion),
        x_(static_cast<float>(x)),
        y_(static_cast<float>(y)),
        own_(sample_of(fusion.views[0], x, y)) {}

  /// Sets `merged` if the pixel is kept.
  VG_HOST_DEVICE Verdict judge(std::uint64_t& merged) const {
    std::uint64_t agreeing = 0;
    int views = 1;
    int views_in_place = 1;
    int views_through = 0;
    bool is_resolved = fusion_.min_views < 2;
    for (int i = 0; i < fusion_.neighbour_count; ++i) {
      const FusedView& view = fusion_.views[1 + i];
      const Landing landing = land(view);
      Sample sample{};
      const Agreement agreement = meet(view, landing, 0, 0, sample);
      views_in_place += agreement == Agreement::none ? 0 : 1;
      if (agreement == Agreement::none && sees_through(view, landing)) ++views_through;
      if (agreement != Agreement::whole) continue;
      if (view.knows_owner && outranks(sample, view.index)) return Verdict::merged;
      // Of all the pixels that land in one larger pixel, only the middle one makes a point with it.
      is_resolved = is_resolved || landing.off_centre * sample.footprint <= 0.5F * own_.footprint;
      if (++views <= fusion_.max_views) agreeing |= std::uint64_t{1} << i;
    }
    if (views < fusion_.min_views)
      return views_in_place < fusion_.min_views ? Verdict::depth_error : Verdict::normal_error;
    if (fusion_.min_views > 1) {
      constexpr int views_that_outweigh_one = 5;
      if (views_through * views_that_outweigh_one > views) return Verdict::seen_through;
      // Among many views in place, a few share a normal by chance.
      constexpr int few = 3;
      if (views <= few && 2 * views < views_in_place) return Verdict::normal_error;
    }
    if (!is_resolved) return Verdict::merged;
    if (views < fusion_.min_pixels && !has_enough_pixels(agreeing)) return Verdict::too_few_pixels;
    if (fusion_.has_box && !is_in_box(merge(agreeing).position)) return Verdict::box;
    merged = agreeing;
    return Verdict::kept;
  }

  struct Point {
    std::array<double, 3> position;
    std::array<float, 3> normal;
    std::array<std::uint8_t, 3> colour;
  };

  /// The mean of the owner's sample and those of the neighbours whose bits are set, in the world.
  VG_HOST_DEVICE Point merge(std::uint64_t neighbours) const {
    Vector3 shift{};
    Vector3 normal{};
    std::array<int, 3> colour{};
    int count = 0;
    each_view(neighbours, [&](const FusedView& view) {
      const Landing landing = land(view);
      const Sample sample = sample_of(view, landing.x, landing.y);
      shift = shift + (sample.point + own_.point * -1);
      normal = normal + sample.normal;
      for (int c = 0; c < 3; ++c) colour[c] += byte_of(view.colours[sample.offset], c);
      ++count;
    });
    const Vector3 mean = own_.point + shift * (1 / static_cast<float>(count));
    normal = normal * (1 / std::sqrt(std::max(normal.dot(normal), FLT_MIN)));
    Point point{};
    for (int i = 0; i < 3; ++i) {
      const double* row = &fusion_.to_world.rotation[3 * i];
      point.position[i] =
          row[0] * mean.x + row[1] * mean.y + row[2] * mean.z + fusion_.to_world.translation[i];
      point.normal[i] = static_cast<float>(row[0] * normal.x + row[1] * normal.y + row[2] * normal.z);
      point.colour[i] = static_cast<std::uint8_t>((colour[i] + count / 2) / count);
    }
    return point;
  }

  /// The owner first.
  template <class Body>
  VG_HOST_DEVICE void each_view(std::uint64_t neighbours, const Body& body) const {
    body(fusion_.views[0]);
    for (int i = 1; neighbours != 0; ++i, neighbours >>= 1) {
      if ((neighbours & 1) != 0) body(fusion_.views[i]);
    }
  }

 private:
  /// Where the owner's point lies in a view. The pixel is (-1, -1) if that is out of its frame.
  struct Landing {
    int x;
    int y;
    Vector3 point;
    float off_centre;
  };

  static VG_HOST_DEVICE Sample sample_of(const FusedView& view, int x, int y) {
    const std::int64_t offset = y * view.depth.stride + x;
    const float depth = view.depth.data[offset];
    const Vector3 ray = ray_of(view.pinhole, x, y);
    const Vector3 normal = Vector3::at(view.normals + 3 * offset);
    const auto turned_back = [&](const Vector3& v) {
      const float* rows = view.rotation.data();
      return Vector3::at(rows) * v.x + Vector3::at(rows + 3) * v.y + Vector3::at(rows + 6) * v.z;
    };
    const float facing = std::max(0.1F, std::abs(normal.dot(ray)));
    return {turned_back(ray * depth + Vector3::at(view.translation.data()) * -1), turned_back(normal),
            depth / std::sqrt(view.pinhole.fx * view.pinhole.fy * facing), offset};
  }

  VG_HOST_DEVICE Landing land(const FusedView& view) const {
    if (&view == fusion_.views) return {static_cast<int>(x_), static_cast<int>(y_), own_.point, 0};
    const auto coordinate = [&](int i) {
      return Vector3::at(&view.rotation[3 * i]).dot(own_.point) + view.translation[i];
    };
    const Vector3 point{coordinate(0), coordinate(1), coordinate(2)};
    const float scale = 1 / point.z;
    const float u = point.x * scale * view.pinhole.fx + view.pinhole.cx + 0.5F;
    const float v = point.y * scale * view.pinhole.fy + view.pinhole.cy + 0.5F;
    const bool in_frame = point.z > 0 && u >= 0 && v >= 0 && u < static_cast<float>(view.depth.width) &&
                          v < static_cast<float>(view.depth.height);
    if (!in_frame) return {-1, -1, point, 0};
    const auto x = static_cast<int>(u);
    const auto y = static_cast<int>(v);
    return {x, y, point,
            std::max(std::abs(u - static_cast<float>(x) - 0.5F), std::abs(v - static_cast<float>(y) - 0.5F))};
  }

  static VG_HOST_DEVICE bool is_usable(const FusedView& view, std::int64_t offset) {
    return is_depth(view.depth.data[offset]) && (view.mask == nullptr || view.mask[offset] != 0);
  }

  /// Of a pixel's plane where the point lands. On a slope that differs from the depth at the pixel's centre.
  static VG_HOST_DEVICE float depth_at(const FusedView& view, const Landing& landing, int x, int y) {
    const std::int64_t offset = y * view.depth.stride + x;
    const Vector3 normal = Vector3::at(view.normals + 3 * offset);
    return landing.point.z * view.depth.data[offset] * normal.dot(ray_of(view.pinhole, x, y)) /
           normal.dot(landing.point);
  }

  VG_HOST_DEVICE Agreement meet(const FusedView& view, const Landing& landing, int dx, int dy,
                                Sample& sample) const {
    const int x = landing.x + dx;
    const int y = landing.y + dy;
    if (x < 0 || y < 0 || x >= view.depth.width || y >= view.depth.height) return Agreement::none;
    const std::int64_t offset = y * view.depth.stride + x;
    const float depth = view.depth.data[offset];
    if (!is_usable(view, offset)) return Agreement::none;
    const auto is_close = [&](float theirs) {
      return std::abs(theirs - landing.point.z) <= fusion_.max_depth_error * depth;
    };
    if (!is_close(depth) && !is_close(depth_at(view, landing, x, y))) return Agreement::none;
    sample = sample_of(view, x, y);
    const Pinhole& pinhole = fusion_.views[0].pinhole;
    const float across = sample.point.x / sample.point.z * pinhole.fx + pinhole.cx - x_;
    const float down = sample.point.y / sample.point.z * pinhole.fy + pinhole.cy - y_;
    if (!(across * across + down * down <= fusion_.max_reprojection_error * fusion_.max_reprojection_error))
      return Agreement::none;
    return sample.normal.dot(own_.normal) >= fusion_.min_normal_cosine ? Agreement::whole
                                                                       : Agreement::in_place;
  }

  VG_HOST_DEVICE bool sees_through(const FusedView& view, const Landing& landing) const {
    if (landing.x < 0) return false;
    const std::int64_t offset = landing.y * view.depth.stride + landing.x;
    const float depth = view.depth.data[offset];
    return is_usable(view, offset) && depth > landing.point.z * (1 + fusion_.max_depth_error) &&
           depth_at(view, landing, landing.x, landing.y) > landing.point.z * (1 + fusion_.max_depth_error);
  }

  /// The finest view owns a point, and among similar ones the lowest. Each pixel's rank is its own alone, so
  /// that there are no cycles in which every pixel leaves the point to another.
  VG_HOST_DEVICE bool outranks(const Sample& sample, int index) const {
    const int theirs = std::ilogb(sample.footprint);
    const int ours = std::ilogb(own_.footprint);
    return theirs != ours ? theirs < ours : index < fusion_.views[0].index;
  }

  VG_HOST_DEVICE bool has_enough_pixels(std::uint64_t neighbours) const {
    constexpr float widest_search = 8;
    const int radius = static_cast<int>(std::min(fusion_.max_reprojection_error, widest_search));
    int pixels = 0;
    each_view(neighbours, [&](const FusedView& view) {
      const Landing landing = land(view);
      for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius && pixels < fusion_.min_pixels; ++dx) {
          Sample sample{};
          pixels += meet(view, landing, dx, dy, sample) == Agreement::whole ? 1 : 0;
        }
      }
    });
    return pixels >= fusion_.min_pixels;
  }

  VG_HOST_DEVICE bool is_in_box(const std::array<double, 3>& position) const {
    for (int i = 0; i < 3; ++i) {
      if (position[i] < fusion_.box.least[i] || position[i] > fusion_.box.greatest[i]) return false;
    }
    return true;
  }

  const Fusion& fusion_;
  float x_;
  float y_;
  Sample own_;
};

VG_HOST_DEVICE inline void compute(const JudgePixels& stage, int x, int y) {
  const Fusion& fusion = stage.fusion;
  const FusedView& owner = fusion.views[0];
  const std::int64_t offset = y * owner.depth.stride + x;
  const auto verdict = [&] {
    const Vector3 normal = Vector3::at(owner.normals + 3 * offset);
    if (!is_depth(owner.depth.data[offset])) return Verdict::no_depth;
    if (owner.mask != nullptr && owner.mask[offset] == 0) return Verdict::mask;
    if (!std::isfinite(normal.dot(normal))) return Verdict::normal_error;
    return Cluster(fusion, x, y).judge(fusion.merged[offset]);
  };
  fusion.verdicts.data[offset] = static_cast<std::uint8_t>(verdict());
}

VG_HOST_DEVICE inline bool is_kept(const Fusion& fusion, std::int64_t offset) {
  return fusion.verdicts.data[offset] == static_cast<std::uint8_t>(Verdict::kept);
}

VG_HOST_DEVICE inline void compute(const PlacePoints& stage, int /*column*/, int y) {
  Place place{};
  for (int x = 0; x < stage.fusion.verdicts.width; ++x) {
    const std::int64_t offset = y * stage.fusion.verdicts.stride + x;
    if (!is_kept(stage.fusion, offset)) continue;
    stage.of_pixels[offset] = place;
    place = {place.points + 1, place.views + 1 + bits_set(stage.fusion.merged[offset])};
  }
  stage.of_rows.row(y)[0] = place.points;
  stage.of_rows.row(y)[1] = place.views;
}

VG_HOST_DEVICE inline void compute(const WritePoints& stage, int x, int y) {
  const std::int64_t offset = y * stage.fusion.verdicts.stride + x;
  if (!is_kept(stage.fusion, offset)) return;
  const std::uint64_t merged = stage.fusion.merged[offset];
  const Cluster cluster(stage.fusion, x, y);
  const Cluster::Point point = cluster.merge(merged);
  const std::int64_t index = stage.of_rows[2 * y] + stage.of_pixels[offset].points;
  for (int i = 0; i < 3; ++i) {
    stage.positions[3 * index + i] = point.position[i];
    stage.normals[3 * index + i] = point.normal[i];
    stage.colours[3 * index + i] = point.colour[i];
  }
  stage.view_counts[index] = 1 + bits_set(merged);
  std::int32_t* view_index = stage.view_indices + stage.of_rows[2 * y + 1] + stage.of_pixels[offset].views;
  cluster.each_view(merged, [&](const FusedView& view) { *view_index++ = view.index; });
}

}  // namespace vergence::multiview
