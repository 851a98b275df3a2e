#pragma once

#include <future>
#include <string>
#include <utility>

#include "vergence/image_io.h"

namespace vergence::cli {

/// Decodes two files at once, if `threads` allows.
inline std::pair<AnyImage, AnyImage> read_pair(const std::string& first, const std::string& second,
                                               int threads) {
  const auto read = [](const std::string& path) {
    Context own({.threads = 1});  // A context serves one thread at a time.
    return read_image(own, path);
  };
  auto later = std::async(threads > 1 ? std::launch::async : std::launch::deferred, read, second);
  AnyImage sooner = read(first);
  return {std::move(sooner), later.get()};
}

}  // namespace vergence::cli
