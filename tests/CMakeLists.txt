# Each LAYER/NAME_test.c is a GLib test program that may use any of our libraries.
get_property(libraries GLOBAL PROPERTY JOULERY_LIBRARIES)
add_custom_target(unit-tests)

file(GLOB sources CONFIGURE_DEPENDS */*_test.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE support)
  target_link_libraries(${name} PRIVATE ${libraries})
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Programs and libraries that the black-box tests run.
foreach(folder abi emulator lab lib/loop profile/programs)
  add_subdirectory(${folder})
endforeach()
