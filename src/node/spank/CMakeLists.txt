# Slurm's header is under the GPL, and a plugin fits one Slurm release, so this folder also builds
# by itself: cmake -S src/node/spank -B build-spank
if(NOT PROJECT_NAME)
  cmake_minimum_required(VERSION 3.16)
  project(joulery-spank C)
  include(FeatureSummary)
  add_compile_definitions(_GNU_SOURCE)
endif()

find_path(SPANK_INCLUDE slurm/spank.h)
add_feature_info("Slurm plugin" SPANK_INCLUDE "needs slurm/spank.h")
if(SPANK_INCLUDE)
  add_library(spank MODULE spank.c)
  target_include_directories(spank PRIVATE ${SPANK_INCLUDE})
  target_link_libraries(spank PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(spank PROPERTIES
    PREFIX joulery- LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/joulery)
  install(TARGETS spank DESTINATION libexec/joulery COMPONENT slurm)
endif()
