target_sources(vergence_io PRIVATE
  cloud_files.cc
  cloud_stage.cc
  dense.cc
  digest.cc
  images.cc
  map_files.cc
  map_stage.cc
  masks.cc
  overlaps.cc
  plan.cc
  progress.cc
  provenance.cc
  record.cc
  resources.cc
  source_ranking.cc
  workspace.cc)
target_include_directories(vergence_io SYSTEM PRIVATE ${VERGENCE_XXHASH_INCLUDE_DIR})
