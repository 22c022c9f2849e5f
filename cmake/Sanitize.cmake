# AddressSanitizer and UndefinedBehaviorSanitizer, for `make sanitize`.
#
# Each program has the sanitizers' options built in, since daemons, sandboxes and the lab's nodes
# start with an environment of their own. It writes any report into one folder, which every user and
# every node can reach, and which the tests check.
if(JOULERY_SANITIZE)
  string(MD5 digest ${PROJECT_BINARY_DIR})
  set(JOULERY_SANITIZER_REPORTS /var/tmp/joulery-sanitizer-${digest} CACHE INTERNAL "")
  add_library(sanitizer_options OBJECT ${PROJECT_SOURCE_DIR}/tests/support/sanitizer_options.c)
  target_compile_definitions(sanitizer_options PRIVATE REPORTS="${JOULERY_SANITIZER_REPORTS}")
  target_link_libraries(sanitizer_options PRIVATE PkgConfig::GLIB)
endif()

# joulery_sanitize(TARGET). Code that other programs load, such as the probes and the Slurm plugin,
# is left alone, because those programs lack the sanitizers' runtime.
function(joulery_sanitize target)
  if(NOT JOULERY_SANITIZE)
    return()
  endif()
  target_compile_options(${target} PRIVATE -O1 -g1 -fno-omit-frame-pointer
                         -fsanitize=address,undefined -fno-sanitize-recover=all)
  # GCC's shared UBSan ignores log_path, and its shared ASan refuses to follow LD_PRELOAD.
  target_link_options(${target} PUBLIC -fsanitize=address,undefined
                      "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
  target_link_libraries(${target} PUBLIC $<TARGET_OBJECTS:sanitizer_options> PkgConfig::GLIB)
  target_link_options(${target} PUBLIC LINKER:--wrap=g_option_context_parse)
  add_dependencies(${target} sanitizer_options)
endfunction()
