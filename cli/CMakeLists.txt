find_package(Threads REQUIRED)

vergence_add_executable(vergence_cli
  SOURCES checked_flags.cc choose_context.cc colmap_commands.cc colmap_flags.cc common_options.cc
          dense_command.cc features_command.cc file_pairs.cc image_commands.cc image_operations.cc
          info_command.cc main.cc match_command.cc process_files.cc report.cc stereo_command.cc surf_job.cc
          workspace_job.cc
  LIBRARIES vergence::io CLI11::CLI11 Threads::Threads)
set_target_properties(vergence_cli PROPERTIES OUTPUT_NAME vergence)
