# The programs that the benchmark scripts run, in build/bench.
add_executable(model_timing model_timing.c)
target_link_libraries(model_timing PRIVATE joulery_sense joulery_table)
add_executable(sampling-floor sampling_floor.c)
