#include "dense/cloud_files.h"

#include "core/sizes.h"
#include "dense/record.h"
#include "io/file_error.h"
#include "io/ply.h"
#include "vergence/image_io.h"
#include "vergence/preview.h"

namespace vergence::reconstruction {
namespace {

constexpr const char* cloud_role = "cloud";
constexpr const char* visibility_role = "visibility";

// For each point.
constexpr std::int64_t ply_bytes = 27;
constexpr std::int64_t typical_visibility_bytes = 20;
constexpr std::int64_t typical_model_bytes = 64;

bool is_same_place(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return resolved(one) == resolved(other);
}

}  // namespace

CloudFiles::CloudFiles(const Workspace& workspace, const StereoFusionOptions& options,
                       const std::vector<fs::path>& inputs)
    : workspace_(workspace),
      options_(options.cloud),
      path_(options_.output.value_or(workspace.default_cloud())) {
  is_recorded_ = options_.format == CloudFormat::ply && is_same_place(path_, workspace.default_cloud());
  std::vector<fs::path> outputs = files();
  if (options_.preview) outputs.push_back(*options_.preview);
  check_distinct_outputs(outputs, inputs);
  if (options_.output || options.overwrite) return;
  const Record record = read_record(workspace.default_cloud_record());
  for (const auto& [role, file] :
       {std::pair(cloud_role, outputs[0]), std::pair(visibility_role, outputs[1])}) {
    if (io::is_present(file) && !record.describes(role, file)) refuse_to_replace({file});
  }
}

io::ModelEncoding CloudFiles::encoding() const {
  return options_.format == CloudFormat::text_model ? io::ModelEncoding::text : io::ModelEncoding::binary;
}

std::vector<fs::path> CloudFiles::files() const {
  if (options_.format == CloudFormat::ply) return {path_, path_.string() + ".vis"};
  const auto model = io::model_files(path_, encoding());
  return {model.begin(), model.end()};
}

std::vector<PlannedFile> CloudFiles::planned_files(std::int64_t points) const {
  const std::vector<fs::path> paths = files();
  if (options_.format != CloudFormat::ply)
    return {{paths.back(), saturating_product({points, typical_model_bytes})}};
  return {{paths.front(), saturating_product({points, ply_bytes})},
          {paths.back(), saturating_product({points, typical_visibility_bytes})}};
}

void CloudFiles::prepare() const {
  std::vector<fs::path> paths = files();
  if (options_.format != CloudFormat::ply) make_folder_for(paths.front());
  if (is_recorded_) make_folder_for(paths.emplace_back(workspace_.default_cloud_record()));
  if (options_.preview) paths.push_back(*options_.preview);
  const OutputFiles trial(paths);
}

void CloudFiles::write(Context& context, const PointCloud& cloud, bool double_coordinates,
                       const Pose& pose) const {
  const std::vector<fs::path> paths = files();
  const auto points = [&](std::ostream& stream) { io::write_ply(stream, cloud, double_coordinates); };
  const auto visibility = [&](std::ostream& stream) { io::write_visibility(stream, cloud); };
  if (is_recorded_) {
    RecordedFiles outputs(workspace_.default_cloud_record(), paths);
    outputs.write(cloud_role, paths.front(), points);
    outputs.write(visibility_role, paths.back(), visibility);
    outputs.commit();
  } else {
    OutputFiles outputs(paths);
    if (options_.format == CloudFormat::ply) {
      outputs.write(paths.front(), points);
      outputs.write(paths.back(), visibility);
    } else {
      io::write_fused_model(outputs, path_, encoding(), workspace_.model(), cloud);
    }
    outputs.commit();
  }
  if (options_.preview) write_image(context, *options_.preview, cloud_preview(context, cloud, pose));
}

}  // namespace vergence::reconstruction
