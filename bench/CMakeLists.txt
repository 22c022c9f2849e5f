# The programs that the benchmark scripts run, in build/bench.
add_executable(model_timing model_timing.c)
target_link_libraries(model_timing PRIVATE joulery_sense joulery_table)
add_executable(sampling-floor sampling_floor.c)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(probe_timing probe_timing.c)
  target_link_libraries(probe_timing PRIVATE libjoulery_shared OpenMP::OpenMP_C)
endif()
add_executable(csv_floor csv_floor.c)
target_link_libraries(csv_floor PRIVATE joulery_table)
add_executable(search_trials search_trials.c)
target_link_libraries(search_trials PRIVATE joulery_fit)
