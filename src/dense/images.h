// The photographs of a workspace.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "dense/batches.h"
#include "dense/digest.h"
#include "dense/workspace.h"

namespace vergence::reconstruction {

/// Throws, with the first one's name, if any of the views' images is missing.
void require_images(const Workspace& workspace, std::span<const int> views);

/// Decodes images in parallel, as many at a time as `budget` bytes hold. If that is all of them, each is
/// decoded once.
class Images {
 public:
  /// Checks from their headers that the images of `views`, which rise, suit their cameras.
  Images(const Context& context, const Workspace& workspace, std::vector<int> views,
         std::int64_t budget = batch_bytes);

  const std::vector<int>& views() const { return views_; }
  /// The most host memory that it holds.
  std::int64_t peak_bytes() const;

  /// As stored, whatever EXIF says. It lasts until the next call. Rising order is the fastest.
  ImageView pixels(const Context& context, int view);
  void release() { decoded_.clear(); }

  /// By view, of the pixels that have been asked for.
  std::span<const Digest> digests() const { return digests_; }

 private:
  void decode_from(const Context& context, int view);

  const Workspace& workspace_;
  std::vector<int> views_;
  std::int64_t budget_;
  std::vector<std::int64_t> bytes_;  ///< Of each of `views_`.
  std::vector<Digest> digests_;
  std::map<int, AnyImage> decoded_;
};

}  // namespace vergence::reconstruction
