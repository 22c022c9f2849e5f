# The kinds of target that the project builds. The build tree has the layout of an installed one,
# so programs find each other by the same relative paths in both.

set(JOULERY_LIBEXEC libexec/joulery)

# joulery_part(NAME LINK...): the static library joulery_NAME, from every C file in this folder.
# Its links say what it may use.
function(joulery_part name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(joulery_${name} STATIC ${sources})
  target_include_directories(joulery_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(joulery_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY JOULERY_PARTS joulery_${name})
endfunction()

# joulery_program(NAME FOLDER SOURCES ... LINKS ...): a program installed in FOLDER of the prefix.
function(joulery_program name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINKS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()
