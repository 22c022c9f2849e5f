# Code that is loaded into users' programs. It links libc alone and exports only what it marks.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(version_header ${PROJECT_BINARY_DIR}/include/joulery/version.h)
configure_file(version.h.in ${version_header} @ONLY)
set(public_headers ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
include_directories(${PROJECT_SOURCE_DIR}/src ${public_headers})
# Threads run our code when they exit, so it must stay loaded.
add_link_options(LINKER:-z,nodelete)

foreach(folder probe api loop preload openmp mpi)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(lib_${folder} OBJECT ${sources})
endforeach()

# Headers alone: what the probes and the meter must agree on.
add_library(joulery_lib_protocol INTERFACE)

# libjoulery. The static one is a single object with its internal names made local, so that they
# cannot collide with a program's own.
set(objects $<TARGET_OBJECTS:lib_probe> $<TARGET_OBJECTS:lib_api> $<TARGET_OBJECTS:lib_loop>)
add_custom_command(
  OUTPUT libjoulery.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o libjoulery.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden libjoulery.o
  DEPENDS lib_probe lib_api lib_loop ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(libjoulery_shared SHARED ${objects})
add_library(libjoulery_static STATIC libjoulery.o)
foreach(target libjoulery_shared libjoulery_static)
  target_include_directories(${target} INTERFACE
    "$<BUILD_INTERFACE:${public_headers}>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE -pthread)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME joulery LINKER_LANGUAGE C)
endforeach()
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libjoulery.map)
target_link_options(libjoulery_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(libjoulery_shared PROPERTIES
  EXPORT_NAME joulery VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})
set_target_properties(libjoulery_static PROPERTIES EXPORT_NAME static)
add_library(joulery::joulery ALIAS libjoulery_shared)

install(TARGETS libjoulery_shared libjoulery_static EXPORT joulery)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${version_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/joulery)
# Of the library folders, lib is the one that CMake searches on every distribution.
set(package_folder lib/cmake/joulery)
install(EXPORT joulery NAMESPACE joulery:: FILE joulery-config.cmake DESTINATION ${package_folder})
# Until 1.0, any minor version may change the API. Raise this when one does.
set(oldest_compatible_version 0.1)
configure_file(joulery-config-version.cmake.in joulery-config-version.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/joulery-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
configure_file(joulery.pc.in joulery.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/joulery.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

find_program(FORTRAN NAMES $ENV{FC} gfortran)
add_feature_info("Fortran module" FORTRAN "needs gfortran, or a compiler named in FC")
if(FORTRAN)
  set(module ${PROJECT_BINARY_DIR}/include/joulery.mod)
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${FORTRAN} -c ${PROJECT_SOURCE_DIR}/include/joulery.f90 -o /dev/null
    COMMAND ${CMAKE_COMMAND} -E touch ${module}
    DEPENDS ${PROJECT_SOURCE_DIR}/include/joulery.f90
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  add_custom_target(fortran_module ALL DEPENDS ${module})
  install(FILES ${module} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()

# A job preloads one library, with only the wrappers that it asked for.
foreach(name openmp mpi openmp-mpi)
  string(REPLACE "-" ";lib_" parts lib_${name})
  add_library(probe-${name} MODULE)
  target_link_libraries(probe-${name} PRIVATE lib_probe lib_preload ${parts} -pthread ${CMAKE_DL_LIBS})
  set_target_properties(probe-${name} PROPERTIES
    PREFIX joulery- LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${JOULERY_LIBEXEC})
  install(TARGETS probe-${name} DESTINATION ${JOULERY_LIBEXEC})
endforeach()
