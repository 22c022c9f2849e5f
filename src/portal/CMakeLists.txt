if(NOT PORTAL_FOUND)
  return()
endif()

add_subdirectory(runner)
joulery_part(portal joulery_database joulery_report joulery_runner PkgConfig::PORTAL)

# The languages and their examples are read when the server starts.
set(folder share/joulery/portal)
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/portal/*)
foreach(file IN LISTS examples)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${folder}/${name} COPYONLY)
endforeach()
install(FILES ${examples} DESTINATION ${folder})
