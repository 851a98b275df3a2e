#include "contexts.h"

#include <algorithm>
#include <list>

#include "arguments.h"
#include "bindings.h"
#include "core/function_ref.h"
#include "forks.h"

namespace vergence::python {
namespace {

/// Each stream needs scratch memory of its own, and some programs make a stream for each frame.
constexpr int most_idle_streams = 8;
/// Asking the GPU what has finished takes a microsecond, which calls in quick succession share.
constexpr std::chrono::microseconds look_every{500};
constexpr std::uintptr_t per_thread_stream = 2;  // cudaStreamPerThread

struct Registry {
  Birth birth;
  std::list<Slot> slots;      ///< The one used last comes first.
  bool sweeper_runs = false;  ///< The thread of _sweeper.py.
  bool has_held = false;
};

std::optional<int> thread_limit;

/// Never destroyed, because the interpreter and CUDA are gone by then.
Registry& registry() {
  static auto* current = new Registry;
  if (current->birth.is_inherited()) current = new Registry;
  return *current;
}

/// The caller drops these last, since that may run any Python code, and let other threads in.
void take_finished([[maybe_unused]] Slot& slot, [[maybe_unused]] std::vector<nb::object>& finished) {
  if constexpr (VERGENCE_WITH_CUDA) {
    const auto is_done = [](const Slot::Queued& queued) { return queued.end.is_reached(); };
    for (auto done = std::ranges::partition_point(slot.queued, is_done) - slot.queued.begin(); done > 0;
         --done) {
      std::ranges::move(slot.queued.front().arrays, std::back_inserter(finished));
      slot.spare_marks.push_back(std::move(slot.queued.front().end));
      slot.queued.pop_front();
    }
  }
}

void release_finished() {
  std::vector<nb::object> finished;
  for (Slot& slot : registry().slots) take_finished(slot, finished);
}

void sweep() {
  if constexpr (VERGENCE_WITH_CUDA) {
    const std::list<Slot>& slots = registry().slots;
    const auto busy = std::ranges::find_if(slots, [](const Slot& slot) { return !slot.queued.empty(); });
    if (busy != slots.end()) busy->queued.front().end.select_gpu();
  }
  release_finished();
}

void start_sweeper() {
  if (std::exchange(registry().sweeper_runs, true)) return;
  try {
    nb::module_::import_("vergence._sweeper").attr("start")();
  } catch (const nb::python_error&) {  // Such as Ctrl-C's.
    registry().sweeper_runs = false;
    throw;
  }
}

/// Lets the sweeper end if no array is held or about to be, and none has been since it last asked.
bool retire_sweeper() {
  Registry& all = registry();
  all.sweeper_runs =
      std::exchange(all.has_held, false) || std::ranges::any_of(all.slots, [](const Slot& slot) {
        return !slot.queued.empty() || (slot.leased && slot.place.stream);
      });
  return !all.sweeper_runs;
}

/// Ends the idle contexts that `is_unwanted` picks, which it is asked about from the latest on.
void drop_idle(FunctionRef<bool(const Slot&)> is_unwanted) {
  release_finished();
  std::list<Slot>& slots = registry().slots;
  std::list<Slot> dropped;
  for (auto next = slots.begin(); next != slots.end();) {
    const auto slot = next++;
    if (!slot->leased && slot->queued.empty() && is_unwanted(*slot))
      dropped.splice(dropped.end(), slots, slot);
  }
  if (dropped.empty()) return;
  const WithoutGil released;
  for (Slot& slot : dropped) slot.context.reset();
}

void drop_surplus(const Slot& newest) {
  if constexpr (VERGENCE_WITH_CUDA) {
    // Freeing waits for the GPU, which would break a capture.
    if (newest.place.stream && is_capturing(*newest.context)) return;
  }
  int other_streams = 0;
  drop_idle([&](const Slot& slot) {
    if (slot.place.device != newest.place.device) return false;
    return slot.threads != newest.threads ||
           (slot.place.stream != newest.place.stream && ++other_streams >= most_idle_streams);
  });
}

void open_context(Slot& slot) {
  const auto allocate_result = [&slot](ElementType type, const Shape& shape) {
    if (slot.result_memory.empty()) return std::shared_ptr<void>();
    const MutableImageView memory = slot.result_memory.front();
    slot.result_memory = slot.result_memory.subspan(1);
    const bool fits = memory.type == type && memory.shape == shape;
    return std::shared_ptr<void>(std::shared_ptr<void>(), fits ? memory.data : nullptr);  // Owns nothing.
  };
  const WithoutGil released;  // Starting CUDA takes a while.
  slot.context.emplace(ContextOptions{.device = slot.place.device,
                                      .stream = slot.place.stream,
                                      .threads = slot.threads,
                                      .should_stop = [&slot] { return slot.running->is_interrupted(); },
                                      .allocate_result = allocate_result});
}

Slot& take_slot(const Place& place) {
  const bool is_per_thread =
      reinterpret_cast<std::uintptr_t>(place.stream.value_or(nullptr)) == per_thread_stream;
  const std::thread::id thread = is_per_thread ? std::this_thread::get_id() : std::thread::id();
  std::list<Slot>& slots = registry().slots;
  const auto idle = std::ranges::find_if(slots, [&](const Slot& slot) {
    return !slot.leased && slot.place.device == place.device && slot.place.stream == place.stream &&
           slot.thread == thread && slot.threads == thread_limit;
  });
  if (idle != slots.end()) {
    idle->leased = true;
    slots.splice(slots.begin(), slots, idle);
    return *idle;
  }
  std::list<Slot> made(1);
  Slot& slot = made.front();
  slot.place = place;
  slot.thread = thread;
  slot.threads = thread_limit;
  open_context(slot);
  drop_surplus(slot);
  slots.splice(slots.begin(), made);
  return slot;
}

nb::tuple memory_usage(nb::handle name) {
  const Device device = to_device({"memory_usage", "device", name});
  MemoryUsage total;
  for (const Slot& slot : registry().slots) {
    if (slot.place.device != device) continue;
    const MemoryUsage usage = slot.context->memory_usage();
    total = {total.in_use + usage.in_use, total.peak_in_use + usage.peak_in_use,
             total.reserved + usage.reserved};
  }
  return nb::make_tuple(total.in_use, total.peak_in_use, total.reserved);
}

int get_threads() { return Context({.threads = thread_limit}).threads(); }

void set_threads(nb::handle count) {
  const Argument argument{"set_num_threads", "n", count};
  const std::optional<int> limit = count.is_none() ? std::nullopt : std::optional(to_int(argument));
  if (limit && *limit < 1) argument.refuse("is {}, but must be 1 or more, or None", *limit);
  thread_limit = limit;
}

}  // namespace

Lease::Lease(const Place& place) : slot_(&take_slot(place)) {}

Lease::~Lease() {
  slot_->result_memory = {};
  slot_->leased = false;
}

void Lease::prepare_to_hold() const {
  if (slot_->place.stream) start_sweeper();
}

void Lease::hold([[maybe_unused]] std::vector<nb::object> arrays) const {
  if constexpr (VERGENCE_WITH_CUDA) {
    std::vector<nb::object> finished;
    const Context& context = *slot_->context;
    // Nothing runs in a capture, and a graph's inputs are the caller's to keep.
    if (!slot_->place.stream || is_capturing(context)) return;
    if (const auto now = std::chrono::steady_clock::now(); now >= slot_->next_look) {
      take_finished(*slot_, finished);
      slot_->next_look = now + look_every;
    }
    if (arrays.empty()) return;
    if (slot_->spare_marks.empty()) slot_->spare_marks.emplace_back(context);
    slot_->spare_marks.back().set(context);
    slot_->queued.push_back({std::move(slot_->spare_marks.back()), std::move(arrays)});
    slot_->spare_marks.pop_back();
    registry().has_held = true;
  }
}

void empty_caches() {
  {
    // Another thread may drop a slot meanwhile, and a context's stream must outlive it.
    std::vector<std::pair<Place, Context>> contexts;
    for (const Slot& slot : registry().slots) contexts.emplace_back(slot.place, *slot.context);
    const WithoutGil released;
    for (auto& [place, context] : contexts) context.empty_cache();
  }
  drop_idle([](const Slot& slot) { return slot.context->memory_usage().in_use == 0; });
}

void bind_contexts(nb::module_& module) {
  define(module, "empty_cache", empty_caches);
  define(module, "sweep", sweep);
  define(module, "retire_sweeper", retire_sweeper);
  define(module, "memory_usage", memory_usage);
  define(module, "get_num_threads", get_threads);
  define(module, "set_num_threads", set_threads);
}

}  // namespace vergence::python
