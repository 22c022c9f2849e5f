# The loop's unit tests link libjoulery, which the other unit tests must not.
find_library(GLPK glpk REQUIRED)
foreach(name schedule passes memory)
  set(target loop_${name}_test)
  add_executable(${target} ${name}_test.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ../../support)
  target_link_libraries(${target} PRIVATE libjoulery_static PkgConfig::GLIB ${GLPK} m)
  add_dependencies(unit-tests ${target})
  add_test(NAME ${target} COMMAND ${target})
endforeach()

add_executable(loop_metered metered.c)
target_link_libraries(loop_metered PRIVATE libjoulery_shared)

# The tests build this with clang too, for its offload devices.
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(loop_offload offload.c)
  target_link_libraries(loop_offload PRIVATE libjoulery_shared OpenMP::OpenMP_C)
endif()
