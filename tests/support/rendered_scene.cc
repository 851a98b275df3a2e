#include "support/rendered_scene.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <limits>
#include <span>
#include <tuple>
#include <utility>

namespace vergence::test {
namespace {

using Form = Solid::Form;

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double focal_length_per_side = 0.95;
constexpr Vector3 up{0, 0, 1};

/// From -1 to 1. The standard's distributions give other numbers in other releases of the library.
double noise(std::uint32_t x, std::uint32_t y, std::uint32_t seed) {
  std::uint32_t hash = x * 0x9E3779B1U + y * 0x85EBCA77U + seed * 0xC2B2AE3DU;
  hash = (hash ^ (hash >> 16)) * 0x7FEB352DU;
  hash = (hash ^ (hash >> 15)) * 0x846CA68BU;
  return hash / 0x1p31 - 1;
}

Solid plane(const Vector3& point, const Vector3& normal, const Vector3& colour, bool is_textured = true) {
  return {.centre = point, .extent = normal, .colour = colour, .is_textured = is_textured};
}

/// It stands on the floor.
Solid box(double x, double y, const Vector3& half_sides, double turn, const Vector3& colour) {
  const Vector3 heading{std::cos(turn * degree), std::sin(turn * degree), 0};
  return {Form::box, {x, y, half_sides.z}, half_sides, heading, colour};
}

Solid sphere(const Vector3& centre, double radius, const Vector3& colour) {
  return {.form = Form::sphere, .centre = centre, .extent = {radius}, .colour = colour};
}

std::vector<Solid> furnish(SceneKind kind) {
  const bool has_wallpaper = kind != SceneKind::blank_walls && kind != SceneKind::framed_wall;
  const double half_width = kind == SceneKind::wide_baselines ? 4.5 : 2.6;
  std::vector<Solid> solids{
      plane({0, 0, 0}, up, {0.75, 0.65, 0.5}),
      plane({0, 1.6, 0}, {0, -1, 0}, {0.8, 0.8, 0.75}, has_wallpaper),
      plane({-half_width, 0, 0}, {1, 0, 0}, {0.65, 0.75, 0.8}, has_wallpaper),
      plane({half_width, 0, 0}, {-1, 0, 0}, {0.75, 0.8, 0.65}, has_wallpaper),
      plane({0, -6, 0}, {0, 1, 0}, {0.7, 0.7, 0.7}),
      box(-0.9, 0.3, {0.45, 0.35, 0.5}, 30, {0.9, 0.45, 0.35}),
      box(1.1, 0.7, {0.35, 0.35, 0.8}, -20, {0.4, 0.55, 0.9}),
      sphere({0.25, -0.3, 0.45}, 0.45, {0.5, 0.85, 0.45}),
      sphere({-0.9, 0.3, 1.28}, 0.28, {0.9, 0.85, 0.4}),
  };
  if (kind == SceneKind::framed_wall) {
    for (const double x : {-2.1, 0.0, 2.1}) {
      solids.push_back(box(x, 1.6, {x == 0 ? 0.3 : 0.15, 0.01, 2.2}, 0, {0.7, 0.5, 0.3}));
    }
  }
  if (kind == SceneKind::occlusion) {
    for (int i = 0; i < 5; ++i) {
      const double half_side = 0.03 + 0.015 * (i % 3);
      solids.push_back(
          box(0.62 * i - 1.3, -0.9 - 0.25 * (i % 2), {half_side, half_side, 1.2}, 17 * i, {0.9, 0.6, 0.8}));
    }
    solids.push_back(box(-0.35, -1.4, {0.22, 0.02, 0.45}, 10, {0.45, 0.8, 0.85}));
    solids.push_back(box(0.9, -1.3, {0.18, 0.02, 0.6}, -25, {0.95, 0.7, 0.35}));
  }
  return solids;
}

/// Where a view is taken from, and how. Angles are in degrees.
struct Shot {
  double azimuth = 0;
  double elevation = 0;
  double roll = 0;
  double size = 1;
  double zoom = 1;
  double gain = 1;
  double gamma = 1;
};

int usual_view_count(SceneKind kind) {
  if (kind == SceneKind::occlusion) return 8;
  return kind == SceneKind::textured || kind == SceneKind::wide_baselines ? 5 : 6;
}

Shot plan_shot(SceneKind kind, int index, int count) {
  const double place = index - (count - 1) / 2.0;
  const double gaps = std::max(count - 1, 1);
  // Heights alternate, so that the epipolar lines of a view's sources cross.
  const double bob = index % 2 == 0 ? -1 : 1;
  Shot shot{.azimuth = place * std::min(8.0, 56 / gaps), .elevation = 18 + 2.5 * bob};
  const auto pick = [&](const std::array<double, 6>& values) { return values[index % values.size()]; };
  if (kind == SceneKind::wide_baselines) {
    shot.azimuth = place * std::min(34.0, 140 / gaps);
    shot.elevation += 12;
  } else if (kind == SceneKind::rolled_cameras) {
    shot.roll = pick({0, 35, 180, -90, 10, 135});
    shot.size = pick({1, 0.8, 1, 1.25, 0.9, 1.1});
    shot.zoom = pick({1, 1.1, 0.85, 1, 1.25, 0.95});
  } else if (kind == SceneKind::changing_exposure) {
    shot.gain = pick({1, 0.5, 1.4, 0.7, 1.25, 0.4});
    shot.gamma = pick({1, 1.2, 0.9, 0.7, 1.4, 0.8});
  }
  return shot;
}

Pose aim(const Shot& shot) {
  const double azimuth = shot.azimuth * degree;
  const double elevation = shot.elevation * degree;
  const Vector3 ahead{-std::sin(azimuth) * std::cos(elevation), std::cos(azimuth) * std::cos(elevation),
                      -std::sin(elevation)};
  const Vector3 level = unit(cross(ahead, up));
  const Vector3 right =
      std::cos(shot.roll * degree) * level + std::sin(shot.roll * degree) * cross(ahead, level);
  const Vector3 down = cross(ahead, right);
  const Vector3 centre = 0.8 * up - RenderedScene::viewing_distance * ahead;
  return {{right.x, right.y, right.z, down.x, down.y, down.z, ahead.x, ahead.y, ahead.z},
          {-dot(right, centre), -dot(down, centre), -dot(ahead, centre)}};
}

Vector3 in_frame_of(const Solid& solid, const Vector3& v) {
  const Vector3& h = solid.heading;
  return {h.x * v.x + h.y * v.y, h.x * v.y - h.y * v.x, v.z};
}

/// How many times `ray` leads from `origin`, which is outside, to the solid.
double steps_to(const Solid& solid, const Vector3& origin, const Vector3& ray) {
  const Vector3 offset = origin - solid.centre;
  if (solid.form == Form::plane) {
    const double approach = dot(ray, solid.extent);
    return approach < 0 ? -dot(offset, solid.extent) / approach : never;
  }
  if (solid.form == Form::sphere) {
    const double along = -dot(offset, ray);
    const double square =
        along * along - dot(ray, ray) * (dot(offset, offset) - solid.extent.x * solid.extent.x);
    return along > 0 && square > 0 ? (along - std::sqrt(square)) / dot(ray, ray) : never;
  }
  const Vector3 start = in_frame_of(solid, offset);
  const Vector3 step = in_frame_of(solid, ray);
  double entry = 0;
  double exit = never;
  for (const auto axis : {&Vector3::x, &Vector3::y, &Vector3::z}) {
    const double reach = std::copysign(solid.extent.*axis, step.*axis);
    entry = std::max(entry, (-reach - start.*axis) / step.*axis);
    exit = std::min(exit, (reach - start.*axis) / step.*axis);
    if (entry >= exit) return never;
  }
  return entry;
}

NearestSurface surface_of(const Solid& solid, const Vector3& point) {
  const Vector3 offset = point - solid.centre;
  if (solid.form == Form::plane) return {std::abs(dot(offset, solid.extent)), solid.extent};
  if (solid.form == Form::sphere) return {std::abs(length(offset) - solid.extent.x), unit(offset)};
  const Vector3 p = in_frame_of(solid, offset);
  const Vector3 beyond = Vector3{std::abs(p.x), std::abs(p.y), std::abs(p.z)} - solid.extent;
  const double most = std::max({beyond.x, beyond.y, beyond.z});
  const Vector3 outside{std::max(beyond.x, 0.0), std::max(beyond.y, 0.0), std::max(beyond.z, 0.0)};
  const Vector3 axis = most == beyond.x ? solid.heading : most == beyond.y ? cross(up, solid.heading) : up;
  return {most > 0 ? length(outside) : -most, std::copysign(1.0, dot(axis, offset)) * axis};
}

struct Hit {
  int solid = 0;
  double steps = never;
};

Hit cast(std::span<const Solid> solids, const Vector3& origin, const Vector3& ray) {
  Hit hit;
  for (int i = 0; i < std::ssize(solids); ++i) {
    const double steps = steps_to(solids[i], origin, ray);
    if (steps < hit.steps) hit = {i, steps};
  }
  return hit;
}

std::pair<Hit, Vector3> look(std::span<const Solid> solids, const Camera& camera, double x, double y) {
  const Vector3 eye = centre_of(camera.pose);
  const Vector3 ray = back_project(camera, x, y, 1) - eye;
  const Hit hit = cast(solids, eye, ray);
  return {hit, eye + hit.steps * ray};
}

/// From about -1 to 1, with detail from `finest` up to half a metre.
double texture(double u, double v, double finest, std::uint32_t seed) {
  double sum = 0;
  int octaves = 0;
  for (double period = finest; octaves < 2 || period < 0.5; period *= 2.3, ++octaves) {
    // Each octave is turned, so that no lattice lines up with the pixels.
    std::tie(u, v) = std::pair{0.8 * u + 0.6 * v, 0.8 * v - 0.6 * u};
    const double column = std::floor(u / period);
    const double row = std::floor(v / period);
    const double across = u / period - column;
    const auto along_row = [&](int y) {
      const auto x = static_cast<int>(column);
      const double left = noise(x, y, 16 * seed + octaves);
      return left + across * (noise(x + 1, y, 16 * seed + octaves) - left);
    };
    const double top = along_row(static_cast<int>(row));
    sum += top + (v / period - row) * (along_row(static_cast<int>(row) + 1) - top);
  }
  return sum / std::sqrt(octaves);
}

/// Surfaces are matt, and a lamp without shadows lights them.
Vector3 radiance(const Solid& solid, int index, const Vector3& point, double finest) {
  const Vector3 normal = surface_of(solid, point).normal;
  const Vector3 to_lamp = Vector3{-1, -2, 3} - point;
  double shade = 0.5 + 0.35 * std::max(dot(normal, unit(to_lamp)), 0.0);
  if (solid.is_textured) {
    const Vector3 n = in_frame_of(solid, normal);
    const Vector3 p = in_frame_of(solid, point);
    const int face = std::abs(n.z) > 0.6 ? 0 : std::abs(n.y) > std::abs(n.x) ? 1 : 2;
    shade *= 1 + 0.45 * texture(face == 2 ? p.y : p.x, face == 0 ? p.y : p.z, finest, 3 * index + face);
  }
  return std::max(shade, 0.0) * solid.colour;
}

/// Fills the pixels, depth and normals of a view that has its camera and shape.
void render(std::span<const Solid> solids, const Shot& shot, double finest, int seed, RenderedView& view) {
  constexpr std::array<std::pair<double, double>, 4> samples{
      {{-0.375, -0.125}, {0.125, -0.375}, {0.375, 0.125}, {-0.125, 0.375}}};
  constexpr double sensor_noise = 2;  // At most, in grey levels.
  for (int y = 0; y < view.shape.height; ++y) {
    for (int x = 0; x < view.shape.width; ++x) {
      const auto [hit, point] = look(solids, view.camera, x, y);
      const Vector3 normal =
          direction_in_camera(view.camera.pose, surface_of(solids[hit.solid], point).normal);
      view.depth.push_back(static_cast<float>(hit.steps));
      for (const double part : {normal.x, normal.y, normal.z})
        view.normals.push_back(static_cast<float>(part));

      Vector3 light;
      for (const auto& [dx, dy] : samples) {
        const auto [sample, at] = look(solids, view.camera, x + dx, y + dy);
        light =
            light + (shot.gain / samples.size()) * radiance(solids[sample.solid], sample.solid, at, finest);
      }
      for (const double channel : {light.x, light.y, light.z}) {
        const double level =
            255 * std::pow(channel, shot.gamma) + sensor_noise * noise(view.pixels.size(), seed, 0x5E25);
        view.pixels.push_back(std::lround(std::clamp(level, 0.0, 255.0)));
      }
    }
  }
}

}  // namespace

std::string_view to_string(SceneKind kind) {
  constexpr std::array names{"textured",       "blank_walls", "framed_wall",      "wide_baselines",
                             "rolled_cameras", "occlusion",   "changing_exposure"};
  return names[std::to_underlying(kind)];
}

RenderedScene::RenderedScene(SceneKind kind, std::int64_t width, std::int64_t height,
                             std::optional<int> view_count)
    : views(view_count.value_or(usual_view_count(kind))),
      solids_(furnish(kind)),
      pixel_size_(viewing_distance / (focal_length_per_side * std::max(width, height))) {
  std::vector<std::future<void>> renderings;
  for (int i = 0; i < std::ssize(views); ++i) {
    const Shot shot = plan_shot(kind, i, std::ssize(views));
    const Shape shape{std::lround(shot.size * width), std::lround(shot.size * height), 3};
    const double focal = shot.zoom * shot.size * viewing_distance / pixel_size_;
    // Unequal focal lengths and a principal point off the centre expose code that confuses them.
    views[i].camera = {{focal, 1.02 * focal, 0.51 * shape.width - 0.5, 0.48 * shape.height - 0.5}, aim(shot)};
    views[i].shape = shape;
    renderings.push_back(std::async(
        std::launch::async, [this, shot, i] { render(solids_, shot, 3 * pixel_size_, i, views[i]); }));
  }
  for (std::future<void>& rendering : renderings) rendering.get();
}

Vector3 RenderedScene::point_seen(const Camera& camera, double x, double y) const {
  return look(solids_, camera, x, y).second;
}

std::vector<Observation> RenderedScene::observations(const Vector3& point) const {
  std::vector<Observation> found;
  for (int i = 0; i < std::ssize(views); ++i) {
    const auto& [k, pose] = views[i].camera;
    const Vector3 p = point_in_camera(pose, point);
    const double x = k.fx * p.x / p.z + k.cx;
    const double y = k.fy * p.y / p.z + k.cy;
    const Shape& shape = views[i].shape;
    if (p.z <= 0 || x < -0.5 || y < -0.5 || x > shape.width - 0.5 || y > shape.height - 0.5) continue;
    const Vector3 eye = centre_of(pose);
    if (cast(solids_, eye, point - eye).steps > 1 - 1e-4) found.push_back({i, x, y});
  }
  return found;
}

std::vector<SparsePoint> RenderedScene::sparse_points(int count) const {
  std::vector<SparsePoint> points;
  for (int attempt = 0; attempt < 20 * count && std::ssize(points) < count; ++attempt) {
    const RenderedView& view = views[attempt % views.size()];
    const double x = (noise(attempt, 0, 1) + 1) / 2 * (view.shape.width - 1);
    const double y = (noise(attempt, 1, 1) + 1) / 2 * (view.shape.height - 1);
    const auto [hit, position] = look(solids_, view.camera, x, y);
    SparsePoint point{position, observations(position)};
    if (solids_[hit.solid].is_textured && point.observations.size() >= 2) points.push_back(std::move(point));
  }
  return points;
}

NearestSurface RenderedScene::nearest_surface(const Vector3& point) const {
  NearestSurface nearest{never, {}};
  for (const Solid& solid : solids_) {
    const NearestSurface surface = surface_of(solid, point);
    if (surface.distance < nearest.distance) nearest = surface;
  }
  return nearest;
}

}  // namespace vergence::test
