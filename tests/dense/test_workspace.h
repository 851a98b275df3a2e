// A small COLMAP workspace of a rendered scene.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/handmade_model.h"
#include "support/cloud_score.h"

namespace vergence::test {

/// The contents of each file, by its path within a folder.
using Snapshot = std::map<std::string, std::string>;

Snapshot snapshot_of(const std::filesystem::path& folder);

/// Its image ids are out of order, and its names hold folders and spaces.
class TestWorkspace {
 public:
  static constexpr int view_count = 4;
  static constexpr std::int64_t width = 64;
  static constexpr std::int64_t height = 48;

  /// Writes the images, a binary model and the two configurations.
  explicit TestWorkspace(std::filesystem::path folder, SceneKind kind = SceneKind::textured);

  const std::string& name(int view) const { return model.views[view].name; }
  std::filesystem::path image(int view) const { return root / "images" / name(view); }
  std::filesystem::path map(const std::string& folder, int view, const std::string& kind = "geometric") const;

  /// As a JPEG file whatever its name, if it has an EXIF orientation other than 0.
  void write_image(int view, int orientation = 0) const;
  void write_model() const { model.write_binary(root / "sparse"); }
  /// As another program would.
  void write_exact_maps(const std::string& kind = "geometric") const;

  /// Moves the model by `offset`, and writes it.
  void move_by(const Vector3& offset);

  /// Within a pixel and a half, of a cloud that has moved with the model.
  CloudScore score(const handmade::Cloud& cloud) const;

  std::filesystem::path root;
  RenderedScene scene;
  handmade::Model model;

 private:
  Vector3 offset_;
};

}  // namespace vergence::test
