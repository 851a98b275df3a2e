#include "dense/map_files.h"

#include "io/colmap_maps.h"
#include "io/file_error.h"

namespace vergence::reconstruction {
namespace {

constexpr const char* depth_role = "depth";
constexpr const char* normals_role = "normals";
constexpr const char* graph_role = "graph";

/// Takes the maps, so that their memory is free as soon as they are written.
void write_maps(MapsToWrite maps) {  // NOLINT(performance-unnecessary-value-param)
  const MapPaths& paths = maps.paths;
  const bool with_graph = maps.agreeing_sources.height() > 0;
  std::vector<fs::path> names{paths.depth, paths.normals};
  if (with_graph) names.push_back(paths.graph);

  RecordedFiles files(paths.record, names, maps.record);
  files.write(depth_role, paths.depth, [&](std::ostream& stream) { io::write_map(stream, maps.depth); });
  files.write(normals_role, paths.normals,
              [&](std::ostream& stream) { io::write_map(stream, maps.normals); });
  if (with_graph) {
    files.write(graph_role, paths.graph, [&](std::ostream& stream) {
      io::write_consistency_graph(stream, maps.depth, maps.agreeing_sources, maps.sources);
    });
  } else if (read_record(paths.record).describes(graph_role, paths.graph)) {
    std::error_code error;
    fs::remove(paths.graph, error);  // It belongs to the maps that are being replaced.
    if (error) throw io::write_error(paths.graph, error);
  }
  files.commit();
}

}  // namespace

StoredMaps inspect_maps(const MapPaths& paths, bool with_graph) {
  StoredMaps stored{read_record(paths.record)};
  const auto inspect = [&](const char* role, const fs::path& file) {
    if (stored.record.describes(role, file)) return;
    stored.is_whole = false;
    if (io::is_present(file)) stored.foreign.push_back(file);
  };
  inspect(depth_role, paths.depth);
  inspect(normals_role, paths.normals);
  if (with_graph) inspect(graph_role, paths.graph);
  return stored;
}

void MapWriter::write(MapsToWrite maps) {
  if (threads_ == 1) return write_maps(std::move(maps));
  if (std::ssize(pending_) == threads_) await_oldest();
  pending_.push_back(std::async(std::launch::async, write_maps, std::move(maps)));
}

void MapWriter::finish() {
  while (!pending_.empty()) await_oldest();
}

void MapWriter::await_oldest() {
  std::future<void> oldest = std::move(pending_.front());
  pending_.pop_front();
  oldest.get();
}

}  // namespace vergence::reconstruction
