#include "call.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/rows.h"
#include "exported.h"

namespace vergence::python {
namespace {

constexpr std::size_t usual_arrays = 4;

Place current_place(const Framework& framework, Device gpu) {
  Place place{gpu, nullptr};
  if (framework.exchange != nullptr) {
    if (framework.exchange->current_stream(nb::device::cuda::value, gpu.index, &*place.stream) != 0) {
      throw nb::python_error();
    }
  } else if (!framework.current_stream.is_none()) {
    const nb::object current = framework.current_stream(gpu.index);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes streams as numbers.
    place.stream = reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(current[0]));
    place.stream_owner = current[1];
  }
  return place;
}

/// What `ContextOptions::allocate_result` asks for.
bool can_hold_a_result(const ImageView& view) {
  return has_plain_rows(view) && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0 &&
         view.strides.row == detail::interleaved_strides(view.shape, view.type, 0).row;
}

bool overlaps_any(const ImageView& view, const std::vector<ImageView>& others) {
  return std::ranges::any_of(others, [&](const ImageView& other) { return overlap(view, other); });
}

}  // namespace

Call::Call(std::string_view operation, const Place& place) : operation_(operation), place_(place) {}

Call::~Call() {
  try {
    // Work may be queued even after an exception.
    if (has_started_) lease().hold(std::move(held_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the GPU has failed, and runs nothing.
  }
}

void Call::settle(Device device) {
  array_device_ = device;
  place_ = device.is_cuda() ? current_place(*framework_, device) : preferred_place_;
  if (wanted_device_.is_none()) return;
  const Argument wanted = argument("device", wanted_device_);
  const Device named = to_device(wanted);
  if (!device.is_cuda()) {
    place_.device = named;
  } else if (named != device && text_of(wanted_device_) != "cuda") {
    wanted.refuse("is {0}, but {1} is on {2}; arrays on a GPU are worked on there, so give {2} or None",
                  to_string(named), first_name_, to_string(device));
  }
}

void Call::follow(const Home& home, std::string_view name) {
  framework_ = home.framework;
  first_name_ = name;
  settle(home.device);
}

Borrowed Call::borrow_beside_first(const Argument& array, const Accepted& accepted) {
  const Framework& framework = framework_of(array);
  if (framework_ == nullptr) {
    framework_ = &framework;
    first_name_ = array.name;
    held_.reserve(usual_arrays);
    inputs_.reserve(usual_arrays);
  }
  const auto arrive_on = [&](Device device) {
    if (!array_device_) settle(device);
    if (device != *array_device_) {
      array.refuse("is on {}, but must be on {}, as {} is", to_string(device), to_string(*array_device_),
                   first_name_);
    }
    return place_.stream.value_or(nullptr);
  };
  Borrowed borrowed = borrow(array, framework, accepted, framework.kind == framework_->kind, arrive_on);
  arrive_on(borrowed.view.device);
  if (first_layout_.empty()) first_layout_ = borrowed.layout;
  held_.push_back(std::move(borrowed.keeper));
  return borrowed;
}

ImageView Call::input(std::string_view name, nb::handle array, const Accepted& accepted) {
  const ImageView view = borrow_beside_first(argument(name, array), accepted).view;
  return inputs_.emplace_back(view);
}

ImageView Call::input_of_same_size(std::string_view name, nb::handle array, const Accepted& accepted) {
  const ImageView view = input(name, array, accepted);
  const Shape& first = inputs_.front().shape;
  if (view.shape.height != first.height || view.shape.width != first.width) {
    argument(name, array)
        .refuse("has (H, W) of ({}, {}), but must have ({}, {}), as {} has", view.shape.height,
                view.shape.width, first.height, first.width, first_name_);
  }
  return view;
}

void Call::check_result_type(ElementType type) const {
  if (may_narrow_ || framework_->why_not_64_bits.is_none() || element_size(type) != 8) return;
  if (const nb::object reason = framework_->why_not_64_bits(); !reason.is_none()) {
    throw InvalidType(
        fmt::format("{}: the result is {}, but {}", operation_, dtype_name(type), text_of(reason)));
  }
}

Output Call::new_output(const DenseArray& form) {
  check_result_type(form.type);
  if (!array_device_->is_cuda() || framework_->allocator.is_none()) return {form};
  nb::object array;
  making_room([&] { array = framework_->empty(form, place_.device); });
  const MutableImageView view = form.view(framework_->address_of(array), place_.device);
  return {form, std::move(array), view};
}

void Call::give_memory(Context& context, Output& output) const {
  if (output.view) return;
  const DenseArray& form = output.form;
  // Even an empty array gets an address, which not every library can do without.
  const Shape room = tight_bytes(form.shape, form.type) == 0 ? Shape{1, 1} : form.shape;
  output.image = AnyImage(context, form.type, room, {result_memory_kind()});
  output.view = form.view(output.image.view().data, output.image.device());
}

Output Call::callers_output(const Argument& out, const Accepted& accepted, const Shape& shape) {
  const Borrowed borrowed = borrow_beside_first(out, accepted);
  const MutableImageView& view = borrowed.view;
  const Framework& library = framework_of(out);
  // Nothing would make the other library's stream wait for the work.
  if (view.device.is_cuda() && library.kind != framework_->kind) {
    out.refuse_type(fmt::format("an array of the same library as {}, since it is on a GPU", first_name_));
  }
  if (view.shape != shape) {
    out.refuse("has shape {}, but must be {}", text_of(array_shape(view.shape, borrowed.layout)),
               text_of(array_shape(shape, borrowed.layout)));
  }
  if (!borrowed.writable) out.refuse("is read-only or byte-swapped, but must be a writable, native array");
  if (overlaps_itself(view) || overlaps_any(view, callers_outputs_)) {
    out.refuse("shares memory with itself or with another output, but each value needs a place of its own");
  }
  if (!library.note_write.is_none()) library.note_write(out.value);
  return {{view.type, shape, borrowed.layout}, nb::borrow(out.value), view};
}

Output Call::output(ElementType type, const Shape& shape) { return output({type, shape}, shape); }

Output Call::output(const DenseArray& form, const Shape& shape) {
  Output made = new_output(form);
  if (made.view) {
    made.view = DenseArray{form.type, shape}.view(made.view->data, made.view->device);
    result_memory_.reserve(usual_arrays);
    result_memory_.push_back(*made.view);
  }
  return made;
}

Output Call::output(ElementType type, const Shape& shape, std::string_view name, nb::handle array) {
  Output given = callers_output(argument(name, array), laid_out_as(usual_layout(shape), {&type, 1}), shape);
  const MutableImageView& view = *given.view;
  callers_outputs_.push_back(view);
  const bool is_direct =
      view.device == place_.device && can_hold_a_result(view) && !overlaps_any(view, inputs_);
  result_memory_.push_back(is_direct ? view : MutableImageView{});
  return given;
}

nb::object Call::fill(nb::handle out, std::span<const ElementType> types, const Shape& shape, Filler work) {
  Output result = out.is_none()
                      ? new_output({types.front(), shape, first_layout_,
                                    layout_in_memory(inputs_.front(), first_layout_)})
                      : callers_output(argument("out", out), laid_out_as(first_layout_, types), shape);
  run([&](Context& context) {
    give_memory(context, result);
    work(context, *result.view);
  });
  return finish(result);
}

void Call::run_once(FunctionRef<void(Context&)> work) {
  Slot& slot = lease_->slot();
  slot.result_memory = result_memory_;
  WithoutGil released;
  slot.running = &released;
  try {
    work(*slot.context);
  } catch (const Error&) {
    released.raise_if_interrupted();
    throw;
  }
  released.raise_if_interrupted();
}

Lease& Call::lease() { return lease_ ? *lease_ : lease_.emplace(place_); }

void Call::making_room(FunctionRef<void()> attempt) {
  try {
    attempt();
  } catch (const OutOfMemory&) {
    if constexpr (VERGENCE_WITH_CUDA) {
      if (place_.stream && is_capturing(*lease().slot().context)) throw;
    }
    empty_caches();
    if (place_.stream && framework_ != nullptr && !framework_->free_cache.is_none()) framework_->free_cache();
    attempt();
  }
}

void Call::run(FunctionRef<void(Context&)> work) {
  lease().prepare_to_hold();
  has_started_ = true;
  making_room([&] { run_once(work); });
}

void Call::deliver(AnyImage image, Output& output) const {
  Context& context = *lease_->slot().context;
  if (output.view) {
    if (image.view().data != output.view->data) copy(context, image, *output.view);
  } else if (image.device() == *array_device_) {
    output.image = std::move(image);
  } else {
    output.image = clone(context, image, {result_memory_kind()});
  }
}

void Call::deliver_rows(AnyImage image, std::int64_t rows, Output& output) const {
  Context& context = *lease_->slot().context;
  output.form.shape.height = rows;
  if (rows == 0) {
    give_memory(context, output);
  } else if (rows == image.height()) {
    deliver(std::move(image), output);
  } else {
    output.image = clone(context, image.view().region({0, 0, image.width(), rows}), {result_memory_kind()});
  }
}

nb::object Call::finish(Output& output) const {
  if (output.array) return output.array;
  return export_to(*framework_, *lease_->slot().context, std::move(output.image), output.form);
}

nb::object Call::adopt(AnyImage image, const DenseArray& form) {
  Output result = new_output(form);
  const bool is_empty = tight_bytes(form.shape, form.type) == 0;
  if (!result.view && !is_empty && image.device() == *array_device_ && can_hold_a_result(image)) {
    result.image = std::move(image);
  } else {
    run([&](Context& context) {
      give_memory(context, result);
      if (!is_empty) copy(context, image, *result.view);
    });
  }
  return finish(result);
}

}  // namespace vergence::python
