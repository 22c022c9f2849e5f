# The machine emulator and the stand-in libraries that it backs. They use nothing from src/.
pkg_check_modules(FUSE IMPORTED_TARGET fuse3)
add_feature_info(emulator FUSE_FOUND "emulated power hardware for the tests (libfuse3)")
if(NOT FUSE_FOUND)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c devices/*.c)
add_executable(emulator ${sources})
target_include_directories(emulator PRIVATE .)
target_link_libraries(emulator PRIVATE PkgConfig::GLIB PkgConfig::FUSE m)

add_library(nvidia-ml SHARED standins/nvml.c standins/nvml_knobs.c standins/state.c)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1)

add_library(perf-power MODULE standins/perf.c standins/state.c)
target_link_libraries(perf-power PRIVATE ${CMAKE_DL_LIBS})

add_library(amd_smi SHARED standins/amd_smi.c standins/state.c)
add_library(ze_loader SHARED standins/level_zero.c standins/state.c)
set_target_properties(ze_loader PROPERTIES SOVERSION 1)
