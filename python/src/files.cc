#include <array>

#include "bindings.h"
#include "call.h"
#include "core/interruption.h"
#include "exported.h"
#include "forks.h"
#include "vergence/image_io.h"

namespace vergence::python {
namespace {

using enum ElementType;

constexpr std::array file_types{u8, u16, i16, i32, u32, f32};
constexpr Accepted any_picture{file_types, 2, 3, 4, picture_shapes};

nb::object read(nb::handle path, nb::handle upright) {
  Call call("read_image", Place{});
  const std::filesystem::path name = to_path(call.argument("path", path));
  const ReadOptions options{to_bool(call.argument("upright", upright))};
  AnyImage image;
  call.run([&](const Context& shared) {
    // A pool that outlived the call would keep the memory of a whole data set after it is dropped.
    Context passing({.threads = shared.threads(), .should_stop = [&] { return should_stop(shared); }});
    const ForkDelay no_fork;
    image = read_image(passing, name, options);
  });
  return export_to_numpy(std::move(image));
}

nb::tuple read_info(nb::handle path, nb::handle upright) {
  Call call("read_image_info", Place{});
  const std::filesystem::path name = to_path(call.argument("path", path));
  const ReadOptions options{to_bool(call.argument("upright", upright))};
  ImageInfo info;
  call.run([&](Context& /*context*/) {
    const ForkDelay no_fork;
    info = read_image_info(name, options);
  });
  return nb::make_tuple(array_shape(info.shape, usual_layout(info.shape)), dtype_name(info.type));
}

void write(nb::handle path, nb::handle image, nb::handle quality) {
  Call call("write_image");
  const std::filesystem::path name = to_path(call.argument("path", path));
  const ImageView view = call.input("image", image, any_picture);
  const WriteOptions options{to_int(call.argument("quality", quality))};
  call.run([&](Context& context) {
    const ForkDelay no_fork;
    write_image(context, name, view, options);
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  define(module, "read_image", read);
  define(module, "read_image_info", read_info);
  define(module, "write_image", write);
}

}  // namespace vergence::python
