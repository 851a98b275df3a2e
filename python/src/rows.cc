#include "rows.h"

#include "bindings.h"

namespace vergence::python {
namespace {

DenseArray form_of(const Field& field, std::int64_t rows) {
  if (field.is_2x2) return {field.type, {2, rows, 2}};
  return {field.type, {field.width, rows}, field.width == 1 ? "H" : "HW"};
}

/// `array` is one of the result's, and tells whose current stream to wait for.
std::int64_t read_count(const QueuedCount& queued, nb::handle array) {
  constexpr std::string_view operation = "reading a result";
  if (queued.is_captured) {
    // A graph is replayed on the current stream, not on the one that it was captured from.
    Call current(operation);
    current.follow({&framework_of({operation, "its array", array}), queued.place.device}, "its array");
    current.run([](Context& context) { context.synchronize(); });
  }
  std::int64_t rows = 0;
  Call(operation, queued.place).run([&](Context& context) {
    rows = queued.count->read(context, queued.capacity);
  });
  return rows;
}

}  // namespace

RowOutputs::RowOutputs(Call& call, std::int64_t capacity, std::span<const Field> fields)
    : call_(call),
      capacity_(capacity),
      // A bare DLPack object could not be cut later.
      stays_queued_(call.home().device.is_cuda() && call.home().framework->kind != Framework::Kind::other) {
  outputs_.reserve(fields.size());
  for (const Field& field : fields) {
    outputs_.emplace_back(field.name, call.output(form_of(field, capacity), {field.width, capacity}));
  }
}

void RowOutputs::deliver(Context& context, const RowCount& count, std::initializer_list<AnyImage*> images) {
  const std::int64_t rows = stays_queued_ ? capacity_ : count.read(context, capacity_);
  auto output = outputs_.begin();
  for (AnyImage* image : images) call_.deliver_rows(std::move(*image), rows, (output++)->second);
  if constexpr (VERGENCE_WITH_CUDA) {
    if (!stays_queued_) return;
    count_ = count;
    is_captured_ = is_capturing(context);
  }
}

nb::tuple RowOutputs::finish() {
  nb::dict arrays;
  for (auto& [name, output] : outputs_) arrays[name] = call_.finish(output);
  if (count_.queued() == nullptr) return nb::make_tuple(arrays, nb::none());
  QueuedCount queued{call_.place(), {}, capacity_, is_captured_};
  queued.count.reset(new RowCount(count_));
  return nb::make_tuple(arrays, std::move(queued));
}

RowInputs::RowInputs(Call& call, std::string_view name, nb::handle value)
    : call_(call), name_(name), value_(value) {
  if (!nb::isinstance<nb::tuple>(value)) return;
  const auto pair = nb::borrow<nb::tuple>(value);
  arrays_ = pair[0];
  const nb::handle count = pair[1];
  if (count.is_none()) return;
  queued_ = nb::cast<const QueuedCount*>(count);
  call.keep(count);
}

nb::handle RowInputs::array_of(const Field& field) const {
  if (!arrays_) return rows_ ? nb::handle(Py_None) : value_;
  PyObject* array = PyDict_GetItemString(arrays_.ptr(), field.name);
  return array == nullptr ? Py_None : array;
}

ImageView RowInputs::required(const Field& field) {
  const std::string name = arrays_ ? fmt::format("{}.{}", name_, field.name) : std::string(name_);
  const nb::handle array = array_of(field);
  const int rank = field.width == 1 ? 1 : 2;
  const std::string_view shapes = field.width == 1 ? "(N,)" : field.width == 2 ? "(N, 2)" : "(N, length)";
  const ImageView view = call_.input(name, array, {{&field.type, 1}, rank, rank, 0, shapes});
  if (field.width != 0 && view.shape.width != field.width) {
    call_.argument(name, array)
        .refuse("has shape ({}, {}), but must be {}", view.shape.height, view.shape.width, shapes);
  }
  if (!rows_) rows_ = view.shape.height;
  if (view.shape.height != *rows_) {
    call_.argument(name, array)
        .refuse("has length {}, but must have {}, one for each keypoint", view.shape.height, *rows_);
  }
  return view;
}

ImageView RowInputs::optional(const Field& field) {
  return array_of(field).is_none() ? ImageView{} : required(field);
}

void bind_rows(nb::module_& module) {
  nb::class_<QueuedCount>(module, "QueuedCount")
      .def("read", read_count)
      .def_ro("is_captured", &QueuedCount::is_captured);
}

}  // namespace vergence::python
