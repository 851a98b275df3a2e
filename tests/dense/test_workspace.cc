#include "dense/test_workspace.h"

#include <fstream>
#include <sstream>

#include "vergence/image_io.h"

namespace vergence::test {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// A JPEG segment whose EXIF data has only an orientation.
std::string exif_segment(std::uint16_t orientation) {
  using namespace std::string_literals;
  constexpr std::uint16_t entries = 1;
  constexpr std::uint16_t tag = 274;
  constexpr std::uint16_t type = 3;
  const std::string exif = "Exif\0\0II*\0"s + handmade::packed(8, entries, tag, type, 1, int{orientation}, 0);
  return "\xff\xe1\0"s + static_cast<char>(exif.size() + 2) + exif;
}

}  // namespace

Snapshot snapshot_of(const fs::path& folder) {
  Snapshot files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = contents_of(entry.path());
  }
  return files;
}

TestWorkspace::TestWorkspace(fs::path folder, SceneKind kind)
    : root(std::move(folder)), scene(kind, width, height, view_count) {
  const std::array<std::uint32_t, view_count> ids{7, 2, 40, 5};
  const std::array<std::string, view_count> names{"z.png", "day 1/a b.png", "day 1/left/c.png", "d.png"};
  std::string sources;
  std::string fused;
  for (int view = 0; view < view_count; ++view) {
    const RenderedView& rendered = scene.views[view];
    model.views.push_back(
        {ids.at(view), names.at(view), rendered.camera, {rendered.shape.width, rendered.shape.height}});
    write_image(view);
    sources += name(view) + "\n__auto__, 20\n";
    fused += name(view) + "\n";
  }
  model.points = scene.sparse_points(150);
  write_model();
  handmade::write_file(root / "stereo/patch-match.cfg", sources);
  handmade::write_file(root / "stereo/fusion.cfg", fused);
}

fs::path TestWorkspace::map(const std::string& folder, int view, const std::string& kind) const {
  return root / "stereo" / folder / (name(view) + "." + kind + ".bin");
}

void TestWorkspace::write_image(int view, int orientation) const {
  Context context({.threads = 1});
  fs::create_directories(image(view).parent_path());
  const fs::path path = orientation == 0 ? image(view) : root / "turned.jpg";
  vergence::write_image(context, path, scene.views[view].image());
  if (orientation == 0) return;
  handmade::write_file(image(view), contents_of(path).insert(2, exif_segment(orientation)));
  fs::remove(path);
}

void TestWorkspace::write_exact_maps(const std::string& kind) const {
  for (int view = 0; view < view_count; ++view) {
    const RenderedView& rendered = scene.views[view];
    handmade::write_file(map("depth_maps", view, kind),
                         handmade::map_bytes(model.views[view].size, rendered.depth));
    handmade::write_file(map("normal_maps", view, kind),
                         handmade::map_bytes(rendered.shape, rendered.normals));
  }
}

void TestWorkspace::move_by(const Vector3& offset) {
  offset_ = offset_ + offset;
  for (SparsePoint& point : model.points) point.position = point.position + offset;
  for (handmade::View& view : model.views) {
    const Vector3 translation = point_in_camera(view.camera.pose, -1 * offset);
    view.camera.pose.translation = {translation.x, translation.y, translation.z};
  }
  write_model();
}

CloudScore TestWorkspace::score(const handmade::Cloud& cloud) const {
  const std::array offset{offset_.x, offset_.y, offset_.z};
  std::vector<double> positions = cloud.positions;
  for (std::size_t index = 0; index < positions.size(); ++index) positions[index] -= offset.at(index % 3);
  return score_cloud(scene, positions, cloud.normals, 1.5 * scene.pixel_size());
}

}  // namespace vergence::test
