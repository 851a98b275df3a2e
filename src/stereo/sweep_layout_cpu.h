#pragma once

#include <cstdint>

#include "stereo/stages.h"

namespace vergence::stereo_stages {

/// How the CPU groups a sweep's lines, and the scratch that a thread needs for one group: two outgoing
/// cells for each line, and then the forward messages.
struct SweepLayout {
  static constexpr int most_lines = 16;
  static constexpr int guard = 64;
  static constexpr int prefetch_steps = 4;

  int lines;
  int groups;
  std::int64_t outgoing_bytes;
  std::int64_t bytes;

  SweepLayout(const Volume& volume, bool along_rows)
      : lines(along_rows            ? 4
              : volume.stride <= 64 ? most_lines
                                    : 8),
        groups(((along_rows ? volume.height : volume.width) + lines - 1) / lines),
        outgoing_bytes(guard + 2 * lines * (volume.stride + guard)),
        bytes(outgoing_bytes +
              std::int64_t{lines} * volume.stride * (along_rows ? volume.width : volume.height)) {}
};

}  // namespace vergence::stereo_stages
