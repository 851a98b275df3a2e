#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "borrowed.h"
#include "contexts.h"
#include "vergence/image.h"

namespace vergence::python {

/// An image on its way to the caller.
struct Output {
  DenseArray form;
  nb::object array{};                      ///< The array that it goes into, if that exists before the work.
  std::optional<MutableImageView> view{};  ///< Of that array.
  AnyImage image{};                        ///< Otherwise, the memory that an array will be made of.
};

/// The library and the device of a call's arrays.
struct Home {
  const Framework* framework;
  Device device;
};

/// One call from Python. Its first input decides the library and the device of its results, and the stream.
/// It is used in this order: the inputs, the outputs, `run`, and `finish` for each output. For an operation
/// that writes into a view, `fill` does all that follows the inputs. For one whose results have sizes that
/// only the work tells, `adopt` replaces the outputs and `finish`.
class Call {
 public:
  /// `device` is None, or where the caller wants host arrays to be worked on.
  explicit Call(std::string_view operation, nb::handle device = nb::handle(Py_None))
      : operation_(operation), wanted_device_(device) {}
  /// For a call without inputs.
  Call(std::string_view operation, const Place& place);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Argument argument(std::string_view name, nb::handle value) const { return {operation_, name, value}; }
  const Place& place() const { return place_; }

  /// After the first input.
  Home home() const { return {framework_, *array_device_}; }

  /// Before the inputs: where host arrays are worked on unless the caller has named a device.
  void prefer(Device device) { preferred_place_ = {device}; }
  void prefer(const Place& place) { preferred_place_ = place; }
  /// Instead of a first input: an earlier call's, which `name` describes.
  void follow(const Home& home, std::string_view name);
  /// Keeps an object alive until the work is done.
  void keep(nb::handle object) { held_.push_back(nb::borrow(object)); }

  ImageView input(std::string_view name, nb::handle array, const Accepted& accepted);
  /// As large as the first input. The library checks that too, but gives sizes as width by height.
  ImageView input_of_same_size(std::string_view name, nb::handle array, const Accepted& accepted);

  /// An image of the operation's result. Declare them in the order in which it allocates them.
  Output output(ElementType type, const Shape& shape);
  /// The same, into the caller's array.
  Output output(ElementType type, const Shape& shape, std::string_view name, nb::handle array);

  /// The same, as a new array of `form`, which has the values of a tight image of `shape`.
  Output output(const DenseArray& form, const Shape& shape);

  /// Throws if the caller's library would narrow a result of this type, unless that has been allowed.
  void check_result_type(ElementType type) const;
  void allow_narrowing() { may_narrow_ = true; }

  /// Runs `work` without the GIL, and once more if emptying the caches could make room for it.
  void run(FunctionRef<void(Context&)> work);
  /// Within `work`: hands over an image that the operation has made.
  void deliver(AnyImage image, Output& output) const;
  /// The same for its first rows. Fewer than all need an output that has no array yet.
  void deliver_rows(AnyImage image, std::int64_t rows, Output& output) const;
  /// Within `work`, on its thread: runs Python code. What that raises ends the call.
  void with_gil(FunctionRef<void()> python) const { lease_->slot().running->with_gil(python); }

  nb::object finish(Output& output) const;
  /// After `run`: an array of `form` with the values of an image that the work has made.
  nb::object adopt(AnyImage image, const DenseArray& form);

  using Filler = FunctionRef<void(Context&, const MutableImageView&)>;
  /// Runs `work` on a result with the first input's axes, and returns it. It is `out`, which may have any of
  /// `types`, or if that is None a new array of the first of them.
  nb::object fill(nb::handle out, std::span<const ElementType> types, const Shape& shape, Filler work);

 private:
  Output new_output(const DenseArray& form);
  void give_memory(Context& context, Output& output) const;
  Output callers_output(const Argument& out, const Accepted& accepted, const Shape& shape);
  Memory result_memory_kind() const { return array_device_->is_cuda() ? Memory::device : Memory::host; }
  Borrowed borrow_beside_first(const Argument& array, const Accepted& accepted);
  void settle(Device device);
  Lease& lease();
  /// Tries once more if emptying the caches could make room.
  void making_room(FunctionRef<void()> attempt);
  void run_once(FunctionRef<void(Context&)> work);

  std::string_view operation_;
  nb::handle wanted_device_;
  Place preferred_place_;
  std::string first_name_;
  Layout first_layout_;
  const Framework* framework_ = nullptr;
  std::optional<Device> array_device_;
  Place place_;
  std::vector<nb::object> held_;
  std::vector<ImageView> inputs_;
  std::vector<ImageView> callers_outputs_;
  std::vector<MutableImageView> result_memory_;
  std::optional<Lease> lease_;
  bool has_started_ = false;
  bool may_narrow_ = false;
};

}  // namespace vergence::python
