#include "io/vips_support.h"

#include <pthread.h>

#include <mutex>
#include <shared_mutex>

#include "vergence/error.h"

namespace vergence::io {
namespace {

/// Shared by attempts whose messages nobody reads.
std::shared_mutex& error_buffer_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

/// The first pending message; later ones are its consequences.
std::string take_error() {
  const std::unique_ptr<char, decltype(&g_free)> messages(vips_error_buffer_copy(), g_free);
  const std::string_view text(messages.get());
  return std::string(text.substr(0, text.find('\n')));
}

void start_vips() {
  // A host program that started libvips keeps its own settings.
  const bool started_by_host = g_type_from_name("VipsOperation") != 0;
  if (vips_init("vergence") != 0) throw IoError("cannot start libvips: " + take_error());
  // The cache would keep finished decoders and their memory, and can never be hit: each source is new.
  if (!started_by_host) vips_cache_set_max(0);
  // A forked child has none of the threads that held the mutex.
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&error_buffer_mutex()); });
}

/// Drops libvips' warnings only while it lives, so that a host program's own handler returns.
class Silence {
 public:
  Silence() {
    static std::mutex mutex;  // GLib can give two simultaneous callers the same handler number.
    const std::scoped_lock lock(mutex);
    handler_ = g_log_set_handler(domain, G_LOG_LEVEL_WARNING, drop, nullptr);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  Silence(Silence&&) = delete;
  Silence& operator=(Silence&&) = delete;
  ~Silence() { g_log_remove_handler(domain, handler_); }

 private:
  static constexpr const char* domain = "VIPS";
  static void drop(const gchar* /*domain*/, GLogLevelFlags /*level*/, const gchar* /*text*/,
                   gpointer /*data*/) {}

  guint handler_ = 0;
};

}  // namespace

std::optional<std::string> vips_failure(const std::function<bool()>& attempt) {
  const Silence silence;
  static std::once_flag started;
  std::call_once(started, start_vips);
  {
    const std::shared_lock among_others(error_buffer_mutex());
    if (attempt()) return std::nullopt;
  }
  const std::unique_lock alone(error_buffer_mutex());
  vips_error_clear();
  if (attempt()) return std::nullopt;
  return take_error();
}

void VipsRelease::operator()(void* object) const {
  const Silence silence;
  g_object_unref(object);
}

}  // namespace vergence::io
