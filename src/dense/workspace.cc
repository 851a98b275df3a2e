#include "dense/workspace.h"

#include "core/sizes.h"
#include "io/file_error.h"
#include "mvs/patch_match.h"

namespace vergence {
namespace reconstruction {
namespace {

fs::path model_folder(const fs::path& root) {
  const fs::path folder = root / "sparse";
  if (io::holds_model(folder)) return folder;
  const auto missing = std::make_error_code(std::errc::no_such_file_or_directory);
  if (!io::is_present(root)) throw io::read_error(root, missing);
  if (io::is_present(root / "pmvs") || io::is_present(root / "visualize")) {
    throw io::read_error(
        root, "it is a PMVS workspace; make one with 'colmap image_undistorter --output_type COLMAP'");
  }
  const std::string cause = fmt::format(
      "it is not an undistorted COLMAP workspace, because 'sparse' holds no cameras.bin or cameras.txt; "
      "'colmap image_undistorter' makes one{}",
      io::holds_model(folder / "0") ? " from the model in 'sparse/0'" : "");
  throw IoError(io::read_error(root, cause).what(), missing);
}

}  // namespace

std::string_view name_of(MapKind kind) { return kind == MapKind::geometric ? "geometric" : "photometric"; }

MapKind kind_made_with(const PatchMatchOptions& options) {
  return options.geometric_consistency ? MapKind::geometric : MapKind::photometric;
}

Workspace::Workspace(fs::path root)
    : root_(std::move(root)), model_(io::read_sparse_model(model_folder(root_))) {}

MapPaths Workspace::maps(int index, MapKind kind) const {
  const auto in = [&](std::string_view folder, std::string_view extension) {
    return root_ / fmt::format("stereo/{}/{}.{}.{}", folder, view(index).name, name_of(kind), extension);
  };
  return {in("depth_maps", "bin"), in("normal_maps", "bin"), in("consistency_graphs", "bin"),
          in("records", "txt")};
}

std::vector<fs::path> Workspace::inputs() const {
  std::vector<fs::path> paths{patch_match_config(), fusion_config()};
  for (const auto encoding : {io::ModelEncoding::binary, io::ModelEncoding::text}) {
    for (const fs::path& file : io::model_files(root_ / "sparse", encoding)) paths.push_back(file);
  }
  for (int index = 0; index < view_count(); ++index) paths.push_back(image(index));
  return paths;
}

void make_folder_for(const fs::path& file) {
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  if (error) throw io::write_error(file.parent_path(), error);
}

std::string first_of(const std::vector<fs::path>& files) {
  const std::string others = files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "";
  return fmt::format("'{}'{}", files.front().string(), others);
}

}  // namespace reconstruction

std::int64_t workspace_pixels(const std::filesystem::path& workspace, std::optional<int> max_image_size) {
  multiview::check_options(PatchMatchOptions{.max_image_size = max_image_size});
  std::int64_t pixels = 0;
  for (const io::SparseView& view : io::read_sparse_views(reconstruction::model_folder(workspace)).views) {
    const Shape size = multiview::map_size(view.size, max_image_size);
    pixels = saturating_sum({pixels, size.width * size.height});
  }
  return pixels;
}

}  // namespace vergence
