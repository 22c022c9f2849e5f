if(NOT PORTAL_FOUND)
  return()
endif()

joulery_library(portal/runner USES job)
joulery_library(portal USES portal/runner runs/report base/database base/http
                LINKS PkgConfig::PORTAL)
joulery_program(joulery-runner ${JOULERY_LIBEXEC} SOURCES runner/programs/runner.c
                USES portal/runner)
joulery_program(joulery-sandbox-init ${JOULERY_LIBEXEC} SOURCES runner/programs/init.c
                USES portal/runner LINKS PkgConfig::PORTAL)

# The languages and their examples are read when the server starts.
set(folder share/joulery/portal)
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/portal/*)
foreach(file IN LISTS examples)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${folder}/${name} COPYONLY)
endforeach()
install(FILES ${examples} DESTINATION ${folder})
