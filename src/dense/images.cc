#include "dense/images.h"

#include <algorithm>

#include "core/sizes.h"
#include "io/file_error.h"
#include "vergence/image_io.h"

namespace vergence::reconstruction {
namespace {

ImageFile open_image(const Workspace& workspace, int view) {
  const fs::path path = workspace.image(view);
  ImageFile file(path, {.upright = false});
  const auto [type, shape] = file.info();
  const Shape& camera = workspace.view(view).size;
  if (shape.width != camera.width || shape.height != camera.height) {
    throw io::read_error(path, fmt::format("the image is {}x{}, but its camera in the sparse model is {}",
                                           shape.width, shape.height, to_string(camera)));
  }
  if ((type != ElementType::u8 && type != ElementType::u16) || shape.channels > 4) {
    throw io::read_error(path, fmt::format("it holds {} {} values, but must be grey or RGB, in u8 or u16",
                                           to_string(shape), to_string(type)));
  }
  return file;
}

}  // namespace

void require_images(const Workspace& workspace, std::span<const int> views) {
  std::vector<fs::path> missing;
  for (const int view : views) {
    if (!io::is_present(workspace.image(view))) missing.push_back(workspace.image(view));
  }
  if (missing.empty()) return;
  throw IoError(
      fmt::format("dense: the image {} {} missing", first_of(missing), missing.size() > 1 ? "are" : "is"),
      std::make_error_code(std::errc::no_such_file_or_directory));
}

Images::Images(const Context& context, const Workspace& workspace, std::vector<int> views,
               std::int64_t budget)
    : workspace_(workspace), views_(std::move(views)), budget_(budget), digests_(workspace.view_count()) {
  require_images(workspace, views_);
  bytes_ = load_each(context, views_, [&](Context& /*own*/, int view) {
    const auto [type, shape] = open_image(workspace, view).info();
    return tight_bytes(shape, type);
  });
}

std::int64_t Images::peak_bytes() const {
  const auto add = [](std::int64_t sum, std::int64_t bytes) { return saturating_sum({sum, bytes}); };
  return std::min(std::ranges::fold_left(bytes_, 0, add), std::max(budget_, std::ranges::max(bytes_)));
}

ImageView Images::pixels(const Context& context, int view) {
  if (!decoded_.contains(view)) decode_from(context, view);
  return decoded_.at(view);
}

void Images::decode_from(const Context& context, int view) {
  release();
  const auto first = static_cast<std::size_t>(std::ranges::lower_bound(views_, view) - views_.begin());
  std::size_t end = first + 1;
  for (std::int64_t room = budget_ - bytes_.at(first); end < views_.size() && bytes_[end] <= room; ++end) {
    room -= bytes_[end];
  }
  const auto batch = std::span(views_).subspan(first, end - first);
  auto images = load_each(context, batch, [&](Context& own, int member) {
    AnyImage image = open_image(workspace_, member).read(own);
    const Digest digest = digest_of_image(image);
    if (!digests_[member].empty() && digests_[member] != digest) {
      throw io::read_error(workspace_.image(member), "the file changed during the run");
    }
    digests_[member] = digest;
    return image;
  });
  for (std::size_t index = 0; index < batch.size(); ++index)
    decoded_[batch[index]] = std::move(images[index]);
}

}  // namespace vergence::reconstruction
