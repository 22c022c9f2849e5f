# The tests also build these with other compilers and MPI libraries.
add_executable(script script.c)
target_link_libraries(script PRIVATE libjoulery_shared Threads::Threads)
add_executable(mix mix.c)
target_link_libraries(mix PRIVATE libjoulery_shared Threads::Threads m)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  foreach(name constructs imbalance)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE libjoulery_static OpenMP::OpenMP_C)
  endforeach()
endif()

pkg_check_modules(OPEN_MPI IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks PRIVATE PkgConfig::OPEN_MPI)
endif()
