# Each unit/NAME_test.c is a GLib test program that may use any part.
get_property(parts GLOBAL PROPERTY JOULERY_PARTS)
add_custom_target(unit-tests)

file(GLOB sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${parts})
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Programs and libraries that the black-box tests in cli/ run.
file(GLOB fixtures CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(fixture IN LISTS fixtures)
  get_filename_component(folder ${fixture} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
