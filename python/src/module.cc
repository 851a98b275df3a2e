#include "bindings.h"
#include "forks.h"
#include "numpy_arrays.h"

NB_MODULE(_native, module) {
  using namespace vergence::python;
  // Daemon threads and queued GPU work may rightly hold objects when the interpreter exits.
  nb::set_leak_warnings(false);
  import_numpy();
  watch_for_forks();
  bind_errors(module);
  bind_clahe(module);
  bind_contexts(module);
  bind_dense(module);
  bind_exports(module);
  bind_files(module);
  bind_imgproc(module);
  bind_matching(module);
  bind_mrf(module);
  bind_mvs(module);
  bind_rows(module);
  bind_stereo(module);
  bind_surf(module);
  bind_system(module);
}
