// The text files that steer COLMAP's dense stage.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "io/sparse_model.h"
#include "vergence/mvs.h"

namespace vergence::io {

/// An entry of patch-match.cfg. The defaults are what COLMAP's undistorter writes.
struct SourceRequest {
  enum class Choice : std::uint8_t { automatic, all, named };

  int view = 0;
  Choice choice = Choice::automatic;
  int most = 20;             ///< For `automatic`.
  std::vector<int> named{};  ///< For `named`.
};

/// In the order of `views`. Of two entries for one view, the first counts.
std::vector<SourceRequest> read_patch_match_config(const std::filesystem::path& path,
                                                   std::span<const SparseView> views);

/// The indices of the views that fusion.cfg names, rising.
std::vector<int> read_fusion_config(const std::filesystem::path& path, std::span<const SparseView> views);

/// The least x, y and z, and then the greatest.
Box read_box(const std::filesystem::path& path);

}  // namespace vergence::io
