#include "vergence/clahe.h"

#include <nanobind/stl/string.h>

#include <array>
#include <memory>
#include <mutex>

#include "bindings.h"
#include "call.h"
#include "forks.h"

namespace vergence::python {
namespace {

using enum ElementType;

constexpr std::array picture_types{u8, u16, i16, f32};

Accepted pictures_in(const Call& call, nb::handle layout) {
  return images_in(call.argument("layout", layout), picture_types);
}

std::variant<ValueRange, AutoRange> to_range(const Argument& range) {
  constexpr std::string_view accepted = "'auto' or a pair, (low, high)";
  if (nb::isinstance<nb::str>(range.value)) {
    if (to_text(range) != "auto") range.refuse("is '{}', but must be {}", to_text(range), accepted);
    return AutoRange{};
  }
  const auto [low, high] = to_pair(range, accepted, to_double);
  return ValueRange{low, high};
}

ClaheOptions to_options(const Call& call, nb::handle clip_limit, nb::handle tiles, nb::handle range,
                        nb::handle bins) {
  const auto [columns, rows] = to_pair(call.argument("tiles", tiles), "a pair, (columns, rows)", to_int);
  ClaheOptions options{.clip_limit = to_double(call.argument("clip_limit", clip_limit)),
                       .tiles = {columns, rows}};
  if (!range.is_none()) options.range = to_range(call.argument("range", range));
  if (!bins.is_none()) options.bins = to_int(call.argument("bins", bins));
  return options;
}

Origin to_origin(const Argument& origin) {
  const auto [x, y] = to_pair(origin, "a pair, (x, y)", to_int64);
  return {x, y};
}

/// Tables that are complete, so that any stream may read them.
struct FinishedTables {
  Place place;  ///< Comes first, so that the stream outlives its memory.
  std::unique_ptr<ClaheTables, DeleteUnlessInherited> tables;

  std::string describe() const {
    return fmt::format("<ClaheTables for {} of {} on {}>", to_string(tables->shape()),
                       dtype_name(tables->type()), to_string(tables->device()));
  }
};

nb::object finished_tables(Call& call, FunctionRef<ClaheTables(Context&)> make) {
  FinishedTables finished{call.place(), {}};
  call.run([&](Context& context) {
    finished.tables.reset(new ClaheTables(make(context)));
    context.synchronize();
  });
  return nb::cast(std::move(finished));
}

/// Each call waits for the GPU, so that the next may come from any stream or thread.
class SharedCounter {
 public:
  SharedCounter(nb::handle shape, nb::handle dtype, nb::handle clip_limit, nb::handle tiles, nb::handle range,
                nb::handle bins, nb::handle layout) {
    Call call("ClaheCounter", Place{});
    type_ = to_element_type(call.argument("dtype", dtype), picture_types);
    const Argument sides = call.argument("shape", shape);
    std::vector<std::int64_t> extents;
    for (const nb::handle side : to_items(sides, "a tuple of integers")) {
      extents.push_back(to_int64(sides.item(side)));
    }
    accepted_ = pictures_in(call, layout);
    raster_ = checked_shape(call.argument("the raster", shape), accepted_, extents).first;
    options_ = to_options(call, clip_limit, tiles, range, bins);
    // The first patch decides the device. Until then, a counter on the CPU checks the options.
    start_in(call);
  }

  void add(nb::handle patch, nb::handle origin, nb::handle device) {
    Call call("ClaheCounter.add", device);
    const auto turn = wait_for_turn(call);
    if (has_counted_) call.prefer(place_.device);
    const ImageView view = call.input("patch", patch, accepted_);
    const Origin corner = to_origin(call.argument("origin", origin));
    if (!has_counted_ && call.place().device != place_.device) start_in(call);
    call.run([&](Context& context) {
      counter_->add(context, view, corner);
      has_counted_ = may_be_queued_ = true;
      context.synchronize();
      may_be_queued_ = false;
    });
  }

  nb::object tables() {
    constexpr std::string_view operation = "ClaheCounter.tables";
    const auto turn = wait_for_turn(Call(operation));
    Call call(operation, place_);
    return finished_tables(call, [&](Context& context) { return counter_->tables(context); });
  }

 private:
  void start_in(Call& call) {
    decltype(counter_) started;
    call.run([&](Context& context) {
      started.reset(new ClaheCounter(context, type_, raster_, options_));
      context.synchronize();
    });
    counter_ = std::move(started);
    place_ = call.place();
  }

  std::unique_lock<std::mutex> wait_for_turn(const Call& call) {
    const Argument self = call.argument("the counter", {});
    if (counter_.get_deleter().birth.is_inherited()) {
      self.refuse("was made before a fork, but must be made in the process that uses it");
    }
    const WithoutGil released;
    std::unique_lock turn(mutex_);
    if (may_be_queued_) self.refuse("could not wait for its last patch; start a new counter");
    return turn;
  }

  ElementType type_;
  Shape raster_;
  Accepted accepted_{};
  ClaheOptions options_;
  std::mutex mutex_;
  bool has_counted_ = false;
  bool may_be_queued_ = false;  ///< Stays set if a wait is cut short.
  Place place_;                 ///< Comes before the counter, so that the stream outlives its memory.
  std::unique_ptr<ClaheCounter, DeleteUnlessInherited> counter_;
};

nb::object equalised(nb::handle image, nb::handle clip_limit, nb::handle tiles, nb::handle range,
                     nb::handle bins, nb::handle out, nb::handle layout, nb::handle device) {
  Call call("clahe", device);
  const ImageView view = call.input("image", image, pictures_in(call, layout));
  const ClaheOptions options = to_options(call, clip_limit, tiles, range, bins);
  return call.fill(out, {&view.type, 1}, view.shape, [&](Context& context, const MutableImageView& result) {
    clahe(context, view, result, options);
  });
}

nb::object tables_of(nb::handle image, nb::handle clip_limit, nb::handle tiles, nb::handle range,
                     nb::handle bins, nb::handle layout, nb::handle device) {
  Call call("clahe_tables", device);
  const ImageView view = call.input("image", image, pictures_in(call, layout));
  const ClaheOptions options = to_options(call, clip_limit, tiles, range, bins);
  return finished_tables(call, [&](Context& context) { return clahe_tables(context, view, options); });
}

nb::object applied(nb::handle tables, nb::handle patch, nb::handle origin, nb::handle out, nb::handle layout,
                   nb::handle device) {
  Call call("apply_clahe", device);
  if (!nb::isinstance<FinishedTables>(tables) || !nb::inst_ready(tables)) {
    call.argument("tables", tables).refuse_type("a ClaheTables, from clahe_tables or a ClaheCounter");
  }
  const ClaheTables& finished = *nb::inst_ptr<FinishedTables>(tables)->tables;
  call.keep(tables);
  call.prefer(finished.device());
  const ImageView view = call.input("patch", patch, pictures_in(call, layout));
  const Origin corner = to_origin(call.argument("origin", origin));
  return call.fill(out, {&view.type, 1}, view.shape, [&](Context& context, const MutableImageView& result) {
    apply_clahe(context, finished, view, corner, result);
  });
}

}  // namespace

void bind_clahe(nb::module_& module) {
  using Any = nb::handle;
  const auto any = nb::arg().none();
  nb::class_<FinishedTables>(
      module, "ClaheTables", nb::is_weak_referenceable(),
      "What `clahe_tables` and `ClaheCounter.tables` give, and `apply_clahe` takes.\n\n"
      "They never change, so any thread or stream may use them.")
      .def("__repr__", &FinishedTables::describe);
  nb::class_<SharedCounter>(module, "ClaheCounter")
      .def(nb::init<Any, Any, Any, Any, Any, Any, Any>(), any, any, any, any, any, any, any)
      .def("add", &SharedCounter::add, any, any, any)
      .def("tables", &SharedCounter::tables);
  define(module, "clahe", equalised);
  define(module, "clahe_tables", tables_of);
  define(module, "apply_clahe", applied);
}

}  // namespace vergence::python
