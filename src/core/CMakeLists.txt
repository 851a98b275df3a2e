vergence_add_sources(
  captured_graph.cc
  context.cc
  copy.cc
  copy_cpu.cc
  copy_cuda.cu
  copy_plan.cc
  device.cc
  gpu_list_cuda.cu
  host_capacity.cc
  host_memory.cc
  image.cc
  image_view.cc
  memory_cuda.cc
  overlap.cc
  parallel_for.cc
  pool.cc
  rows.cc
  sizes.cc
  status_cuda.cc
  stream_cuda.cc
  stream_mark_cuda.cc
  upload.cc
  view_checks.cc
  zeros.cc
)
set_source_files_properties(device.cc TARGET_DIRECTORY vergence PROPERTIES
  COMPILE_DEFINITIONS VERGENCE_VERSION="${PROJECT_VERSION}")
