# Each LAYER/NAME_test.c is a GLib test program that may use any of our libraries.
get_property(libraries GLOBAL PROPERTY JOULERY_LIBRARIES)

# add_unit_test(TARGET). A unit test needs nothing from the machine, so one that skips has failed.
function(add_unit_test name)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
  joulery_sanitize(${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "# (SKIP|TODO)")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS */*_test.c)
if(NOT CLUSTER_FOUND)
  list(FILTER sources EXCLUDE REGEX "/cluster/[^/]*$")
endif()
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${libraries})
  add_unit_test(${name})
endforeach()

# Programs and libraries that the black-box tests run.
foreach(folder abi emulator lab lib/loop profile/programs)
  add_subdirectory(${folder})
endforeach()
