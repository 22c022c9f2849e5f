# The layers, from the bottom up. Each may use only those before it; see docs/architecture.md.
add_subdirectory(base)     # what any program needs: errors, files, tables, sockets, SQLite
add_subdirectory(lib)      # what is loaded into users' programs: the public API and the probes
add_subdirectory(model)    # power and runtime models, and fitting them
add_subdirectory(meter)    # sensors, readings into joules, and a job's share of them
add_subdirectory(profile)  # from what the probes saw to named rows of energy
add_subdirectory(runs)     # the store, importers, comparisons, exports and pages
add_subdirectory(plan)     # policies, tags, the allocator and the simulator
add_subdirectory(job)      # launching and measuring a command; tune; calibrate
add_subdirectory(node)     # jouleryd, its knobs, and the Slurm plugin
add_subdirectory(cluster)  # the controller, the agent and accounting
add_subdirectory(portal)   # the web portal and its sandbox
add_subdirectory(cli)      # the commands, and their output for terminals
