# The loop's unit tests have their own copy of its code, which the sanitizers can check.
find_library(GLPK glpk REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/lib/loop/*.c)
add_library(loop_for_tests STATIC ${sources} $<TARGET_OBJECTS:lib_probe> $<TARGET_OBJECTS:lib_api>)
target_include_directories(loop_for_tests PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(loop_for_tests PUBLIC
  $<TARGET_PROPERTY:libjoulery_static,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(loop_for_tests PUBLIC Threads::Threads)
joulery_sanitize(loop_for_tests)

foreach(name schedule passes memory)
  set(target loop_${name}_test)
  add_executable(${target} ${name}_test.c)
  target_link_libraries(${target} PRIVATE loop_for_tests PkgConfig::GLIB ${GLPK} m)
  add_unit_test(${target})
endforeach()

add_executable(loop_metered metered.c)
target_link_libraries(loop_metered PRIVATE libjoulery_shared)

# The tests build this with clang too, for its offload devices.
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(loop_offload offload.c)
  target_link_libraries(loop_offload PRIVATE libjoulery_shared OpenMP::OpenMP_C)
endif()
