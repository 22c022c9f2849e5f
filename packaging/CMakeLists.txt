# The units name the prefix, which is known only when installing. CPack stages it under a folder of
# its own, and a tarball's units expect it in /opt/joulery.
install(CODE [[
  string(REGEX REPLACE "^.*/_CPack_Packages/[^/]+/TGZ/.*" /opt/joulery prefix ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "^.*/_CPack_Packages/[^/]+/[^/]+/[^/]+" "" prefix ${prefix})]])
# Each is written straight to its place, since several installs may share one build folder.
foreach(unit jouleryd joulery-agent joulery-cluster joulery-portal)
  install(CODE "
    set(path \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}.service\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${unit}.service.in\" \"\$ENV{DESTDIR}\${path}\" @ONLY)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${path}\")")
endforeach()
install(FILES joulery.sysusers DESTINATION lib/sysusers.d RENAME joulery.conf)
install(DIRECTORY slurm DESTINATION share/joulery USE_SOURCE_PERMISSIONS)

install(FILES completions/joulery.bash DESTINATION share/bash-completion/completions RENAME joulery)
install(FILES completions/joulery.zsh DESTINATION share/zsh/site-functions RENAME _joulery)
install(FILES completions/joulery.fish DESTINATION share/fish/vendor_completions.d)
install(PROGRAMS completions/candidates DESTINATION ${JOULERY_LIBEXEC} RENAME joulery-candidates)

configure_file(modulefile.in modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modulefile DESTINATION share/joulery/modulefiles/joulery
        RENAME ${PROJECT_VERSION})
install(DIRECTORY ../python/ DESTINATION share/joulery/python
        PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE PATTERN *.egg-info EXCLUDE)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION share/doc/joulery)
install(FILES ../LICENSE DESTINATION share/doc/joulery RENAME copyright)
install(DIRECTORY ../docs DESTINATION share/doc/joulery)

set(JOULERY_BUNDLE "" CACHE PATH "A conda environment whose libraries are installed with joulery")
if(JOULERY_BUNDLE)
  install(CODE "execute_process(COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/bundle\" \"${JOULERY_BUNDLE}\"
                                \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)")
endif()

include(CPackSettings.cmake)
install(DIRECTORY ../examples DESTINATION share/joulery USE_SOURCE_PERMISSIONS PATTERN portal EXCLUDE)
