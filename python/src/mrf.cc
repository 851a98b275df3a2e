#include "vergence/mrf.h"

#include <limits>

#include "bindings.h"
#include "call.h"

namespace vergence::python {
namespace {

constexpr Accepted cost_volume{only_float, 3, 3, std::numeric_limits<std::int64_t>::max(), "(H, W, labels)"};

/// The energy of a solution on a GPU. Reading it waits, and reports a fault in the data.
struct QueuedEnergy {
  Place place;  ///< Comes first, so that the stream outlives the result.
  MrfResult result;

  double read() const {
    double energy = 0;
    Call("solve_mrf", place).run([&](Context& context) { energy = result.energy(context); });
    return energy;
  }
};

nb::tuple solve(nb::handle costs, nb::handle right, nb::handle down, nb::handle smoothness,
                nb::handle truncate, nb::handle iterations, nb::handle schedule, nb::handle loops,
                nb::handle depth, nb::handle device) {
  Call call("solve_mrf", device);
  const ImageView cost_view = call.input("costs", costs, cost_volume);
  const ImageView right_view = call.input_of_same_size("right", right, float_map);
  const ImageView down_view = call.input_of_same_size("down", down, float_map);
  const MrfOptions options{
      .smoothness = to_choice<Smoothness>(call.argument("smoothness", smoothness),
                                          {{"linear", Smoothness::linear},
                                           {"potts", Smoothness::potts},
                                           {"quadratic", Smoothness::quadratic}}),
      .truncate = to_float(call.argument("truncate", truncate)),
      .schedule = to_choice<MrfSchedule>(
          call.argument("schedule", schedule),
          {{"tree_reweighted", MrfSchedule::tree_reweighted}, {"multiscale", MrfSchedule::multiscale}}),
      .iterations = to_int(call.argument("iterations", iterations)),
      .loops = to_int(call.argument("loops", loops)),
      .depth = to_int(call.argument("depth", depth))};
  Output labels = call.output(ElementType::i32, {cost_view.shape.width, cost_view.shape.height});
  Output beliefs = call.output(ElementType::f32, cost_view.shape);

  const bool stays_queued = cost_view.device.is_cuda();
  std::optional<MrfResult> result;
  double energy = 0;
  call.run([&](Context& context) {
    result.reset();
    result = solve_mrf(context, cost_view, right_view, down_view, options);
    if (!stays_queued) energy = result->energy(context);
    call.deliver(result->take_labels(), labels);
    call.deliver(result->take_beliefs(), beliefs);
  });
  return nb::make_tuple(
      call.finish(labels), call.finish(beliefs),
      stays_queued ? nb::cast(QueuedEnergy{call.place(), std::move(*result)}) : nb::cast(energy));
}

}  // namespace

void bind_mrf(nb::module_& module) {
  nb::class_<QueuedEnergy>(module, "QueuedEnergy").def("read", &QueuedEnergy::read);
  define(module, "solve_mrf", solve);
}

}  // namespace vergence::python
