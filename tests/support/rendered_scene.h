// Renders rooms of planes, boxes and spheres from several cameras, with exact depth and normals.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "support/vector3.h"
#include "vergence/camera.h"
#include "vergence/image_view.h"

namespace vergence::test {

enum class SceneKind : std::uint8_t {
  textured,
  blank_walls,        ///< Softly shaded walls without texture, behind a textured floor and objects.
  framed_wall,        ///< The same, with textured strips on the back wall.
  wide_baselines,     ///< About 30 degrees between neighbours.
  rolled_cameras,     ///< By up to 180 degrees. They also differ in size and focal length.
  occlusion,          ///< Thin poles and boards stand before everything else.
  changing_exposure,  ///< Each view has its own gain and gamma.
};

std::string_view to_string(SceneKind kind);

/// In metres, with z up.
struct Solid {
  enum class Form : std::uint8_t { plane, box, sphere };

  Form form = Form::plane;
  Vector3 centre;
  /// A plane's unit normal, half a box's sides, or a sphere's radius in x.
  Vector3 extent;
  /// Where a box's own x axis points. It is level.
  Vector3 heading{1, 0, 0};
  /// Red, green and blue, from 0 to 1.
  Vector3 colour{0.7, 0.7, 0.7};
  bool is_textured = true;
};

struct RenderedView {
  Camera camera;
  /// Of the image, so with three channels.
  Shape shape;
  std::vector<std::uint8_t> pixels;
  /// Along z, at the centre of every pixel.
  std::vector<float> depth;
  /// Three for each pixel, in the camera's frame.
  std::vector<float> normals;

  ImageView image() const { return view_of(pixels.data(), shape); }
  /// The point of the world that a pixel shows.
  Vector3 point(std::int64_t x, std::int64_t y) const {
    return back_project(camera, x, y, depth[y * shape.width + x]);
  }
};

struct Observation {
  int view = 0;
  double x = 0;
  double y = 0;
};

struct SparsePoint {
  Vector3 position;
  std::vector<Observation> observations;
};

struct NearestSurface {
  double distance = 0;
  Vector3 normal;
};

/// The cameras stand on an arc, in order, about `viewing_distance` from the objects.
class RenderedScene {
 public:
  static constexpr double viewing_distance = 4;

  /// Without a `view_count` there are 5 to 8 views. Those of `rolled_cameras` are up to a quarter off the
  /// size.
  RenderedScene(SceneKind kind, std::int64_t width, std::int64_t height, std::optional<int> view_count = {});

  /// What a pixel covers at the viewing distance, in metres.
  double pixel_size() const { return pixel_size_; }

  /// The point of a surface that any camera in the room shows at (x, y).
  Vector3 point_seen(const Camera& camera, double x, double y) const;

  /// The views in which a point of a surface is neither hidden nor out of the frame.
  std::vector<Observation> observations(const Vector3& point) const;

  /// Up to `count` points on textured surfaces, each seen at least twice, as structure from motion finds
  /// them.
  std::vector<SparsePoint> sparse_points(int count) const;

  NearestSurface nearest_surface(const Vector3& point) const;

  std::vector<RenderedView> views;

 private:
  std::vector<Solid> solids_;
  double pixel_size_;
};

}  // namespace vergence::test
