# The kinds of target that the project builds. The build tree has the layout of an installed one,
# so programs find each other by the same relative paths in both.

set(JOULERY_LIBEXEC libexec/joulery)

# A line for each target, with its sources and the libraries that it uses. scripts/check-structure
# holds every #include against it.
set(JOULERY_TARGETS_FILE ${PROJECT_BINARY_DIR}/targets.txt)
file(WRITE ${JOULERY_TARGETS_FILE} "")

# joulery_target(TARGET SOURCES ... USES ... LINKS ...): USES are our own libraries, by their
# folders, and LINKS are others'. A library must be defined before it is used, so there is no cycle
# and no layer uses a later one.
function(joulery_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "SOURCES;USES;LINKS")
  foreach(folder IN LISTS arg_USES)
    string(REPLACE "/" "_" used joulery_${folder})
    if(NOT TARGET ${used} OR used STREQUAL target)
      message(FATAL_ERROR "${target} may not use ${folder}: see the order in src/CMakeLists.txt")
    endif()
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
  target_link_libraries(${target} PUBLIC ${arg_LINKS})
  target_sources(${target} PRIVATE ${arg_SOURCES})
  joulery_sanitize(${target})
  file(APPEND ${JOULERY_TARGETS_FILE}
       "${arg_FOLDER}|${CMAKE_CURRENT_SOURCE_DIR}|${arg_SOURCES}|${arg_USES}\n")
endfunction()

# joulery_library(FOLDER [WITH SUBFOLDER...] USES ... LINKS ...): a static library of the C files in
# src/FOLDER and in those subfolders, or else of SOURCES.
function(joulery_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "WITH;SOURCES;USES;LINKS")
  if(NOT arg_SOURCES)
    foreach(subfolder . ${arg_WITH})
      file(GLOB found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/${subfolder}/*.c)
      foreach(source IN LISTS found)
        file(RELATIVE_PATH source ${CMAKE_CURRENT_SOURCE_DIR} ${source})
        list(APPEND arg_SOURCES ${source})
      endforeach()
    endforeach()
  endif()
  string(REPLACE "/" "_" target joulery_${folder})
  add_library(${target} STATIC)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  joulery_target(${target} FOLDER ${folder} SOURCES ${arg_SOURCES} USES ${arg_USES}
                 LINKS ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY JOULERY_LIBRARIES ${target})
endfunction()

# joulery_program(NAME FOLDER SOURCES ... USES ... LINKS ...): installed in FOLDER of the prefix.
function(joulery_program name folder)
  add_executable(${name})
  joulery_target(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()
