# Builds with joulery's tests, or alone against an installed joulery.
if(NOT TARGET libjoulery_shared)
  cmake_minimum_required(VERSION 3.16)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
  project(loop C)
  find_package(joulery REQUIRED)
endif()
find_package(OpenMP REQUIRED COMPONENTS C)

foreach(name matmul stencil kmeans)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE joulery::joulery OpenMP::OpenMP_C)
endforeach()
