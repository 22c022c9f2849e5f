cmake_minimum_required(VERSION 3.16)

set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/python/joulery/_version.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(joulery VERSION ${version} LANGUAGES C)

option(JOULERY_TESTS "Build the tests and benchmarks" OFF)
option(JOULERY_CLUSTER "Build the cluster's programs, if their libraries are found" ON)
option(JOULERY_PORTAL "Build the portal, if its libraries are found" ON)
option(JOULERY_REDFISH "Build the Redfish collector, if libcurl is found" ON)
option(JOULERY_WERROR "Treat compiler warnings as errors" OFF)
option(JOULERY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(FeatureSummary)
include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Sanitize.cmake)
include(cmake/Targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.56)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson>=2.11)

if(JOULERY_CLUSTER)
  pkg_check_modules(CLUSTER IMPORTED_TARGET GLOBAL libcurl libmicrohttpd munge sqlite3>=3.24)
else()
  set(CLUSTER_FOUND OFF)
endif()
add_feature_info(cluster CLUSTER_FOUND
                 "the controller and the agent (libcurl, libmicrohttpd, MUNGE and SQLite)")
if(JOULERY_PORTAL)
  pkg_check_modules(PORTAL IMPORTED_TARGET GLOBAL libmicrohttpd libseccomp libsodium sqlite3>=3.24)
else()
  set(PORTAL_FOUND OFF)
endif()
add_feature_info(portal PORTAL_FOUND
                 "for 'joulery serve' (libmicrohttpd, libseccomp, libsodium and SQLite)")

add_subdirectory(src)
add_subdirectory(man)
add_subdirectory(web)

# Last, since bundling works on all that is installed before it.
add_subdirectory(packaging)

if(JOULERY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples/in-situ)
  add_subdirectory(examples/jacobi)
  add_subdirectory(examples/loop)
  add_subdirectory(examples/nbody)
  add_subdirectory(examples/tasks)

  # tests/install/test_build.py reports each part that is out as a skipped test.
  get_property(in GLOBAL PROPERTY ENABLED_FEATURES)
  get_property(out GLOBAL PROPERTY DISABLED_FEATURES)
  list(TRANSFORM in APPEND "|in\n")
  list(TRANSFORM out APPEND "|out\n")
  file(WRITE ${PROJECT_BINARY_DIR}/optional-parts.txt ${in} ${out})
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
