# Language level and warnings, for everything that the project compiles.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(
  _GNU_SOURCE
  JOULERY_VERSION="${PROJECT_VERSION}"
  # Rocky 8 ships GLib 2.56.
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56
  GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56)

set(warnings -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
             -Wno-missing-field-initializers)
if(JOULERY_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings}>")
add_link_options(LINKER:--as-needed)
