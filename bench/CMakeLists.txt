# The programs that the benchmark scripts run, in build/bench.
