vergence_add_sources(
  checks.cc
  mrf.cc
  multiscale.cc
  stages_cpu.cc
  stages_cuda.cu
  sweep_cuda.cu
  tree_reweighted.cc
)
# nvcc remarks that a view of const elements never needs its conversion to one.
set_source_files_properties(stages_cuda.cu sweep_cuda.cu TARGET_DIRECTORY vergence PROPERTIES
  COMPILE_OPTIONS -diag-suppress=554)
