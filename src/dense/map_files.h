// One view's maps on disk, with their record.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <vector>

#include "dense/record.h"
#include "dense/workspace.h"

namespace vergence::reconstruction {

/// A depth and a normal, in memory as on disk.
inline constexpr std::int64_t map_bytes_per_pixel = 16;

/// What a run finds where it is to write a view's maps.
struct StoredMaps {
  Record record;
  /// Whether all the files are there, as the record describes them.
  bool is_whole = true;
  /// Those that are there, but are not ours.
  std::vector<fs::path> foreign{};
};

StoredMaps inspect_maps(const MapPaths& paths, bool with_graph);

/// Tight images on the host, and what their record is to say.
struct MapsToWrite {
  MapPaths paths;
  Record record;
  Image<float> depth;
  Image<float> normals;
  /// If it is not empty, it and `sources` give the consistency graph.
  Image<std::uint32_t> agreeing_sources{};
  std::vector<int> sources{};
};

/// Writes maps on other threads. Its destructor waits for them.
class MapWriter {
 public:
  /// With one thread, maps are written at once by the caller's.
  explicit MapWriter(int threads) : threads_(threads) {}

  /// Waits while all the threads are busy, and throws what an earlier write did.
  void write(MapsToWrite maps);
  void finish();

 private:
  void await_oldest();

  int threads_;
  std::deque<std::future<void>> pending_;
};

}  // namespace vergence::reconstruction
