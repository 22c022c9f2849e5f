# Each man page is made from its command's --help, so the two cannot disagree.
find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING)
  set(can_make_pages ON)
endif()
add_feature_info("man pages" can_make_pages "need help2man")
if(NOT can_make_pages)
  return()
endif()

# man_page(PAGE SUMMARY [COMMAND])
function(man_page page summary)
  set(helper "")
  if(TARGET ${page})
    set(helper ${page})
  endif()
  add_custom_command(
    OUTPUT ${page}.1
    COMMAND ${HELP2MAN} --no-info --name=${summary} "--version-string=${PROJECT_VERSION}"
            "--source=joulery ${PROJECT_VERSION}" "--help-option=${ARGN} --help"
            --output=${page}.raw $<TARGET_FILE:joulery>
    # Without .nf, the examples would be joined into one paragraph.
    COMMAND sed -e "s/^joulery \\\\- /${page} \\\\- /; s/^.TH JOULERY/.TH ${page}/"
                -e "/^.SH EXAMPLES/a .nf" ${page}.raw > ${page}.1
    DEPENDS joulery ${helper}
    VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  set(pages ${pages} ${page}.1 PARENT_SCOPE)
endfunction()

man_page(joulery "measure and reduce the energy that jobs use")

set(table ${PROJECT_SOURCE_DIR}/src/cli/main.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
set(row_pattern "^    {\"([a-z-]+)\", \"([^\"]+)\".*")
file(STRINGS ${table} rows REGEX ${row_pattern})
foreach(row IN LISTS rows)
  string(REGEX MATCH ${row_pattern} row "${row}")
  # A helper that an optional library is missing for has no page.
  if(TARGET joulery-${CMAKE_MATCH_1} OR NOT row MATCHES "NULL},$")
    string(REGEX MATCH ${row_pattern} row "${row}")
    man_page(joulery-${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${CMAKE_MATCH_1})
  endif()
endforeach()

add_custom_command(
  OUTPUT jouleryd.8
  COMMAND ${HELP2MAN} --no-info --section=8 "--name=the joulery node daemon"
          --version-string=${PROJECT_VERSION} --output=jouleryd.8 $<TARGET_FILE:jouleryd>
  DEPENDS jouleryd
  VERBATIM)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jouleryd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)

add_custom_target(man ALL DEPENDS ${pages} jouleryd.8)
