# Builds with joulery's tests, or alone against an installed joulery.
if(NOT TARGET libjoulery_shared)
  cmake_minimum_required(VERSION 3.16)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
  project(heat C)
  find_package(joulery REQUIRED)
endif()
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)

add_executable(heat heat.c main.c output.c)
target_link_libraries(heat PRIVATE joulery::joulery OpenMP::OpenMP_C PNG::PNG m)
