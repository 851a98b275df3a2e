#pragma once

#include "vergence/context.h"

namespace vergence {

/// Whether the context's `should_stop` says so. For callbacks that may not throw.
bool should_stop(const Context& context);

/// Throws Interrupted if it does. `parallel_for` calls this, and so must any other loop that can take long.
void stop_if_asked(const Context& context);

/// Comes before a wait for a GPU, which could not be interrupted: waits in its place, if there is a
/// `should_stop` to ask.
void stop_or_await_stream(const Context& context);

}  // namespace vergence
