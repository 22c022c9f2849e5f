# The units and Slurm's programs name the prefix, which is known only when installing.
foreach(unit jouleryd joulery-agent joulery-cluster joulery-portal)
  install(CODE "configure_file(${CMAKE_CURRENT_SOURCE_DIR}/${unit}.service.in
                               ${CMAKE_CURRENT_BINARY_DIR}/${unit}.service @ONLY)")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit}.service DESTINATION lib/systemd/system)
endforeach()
install(FILES joulery.sysusers DESTINATION lib/sysusers.d RENAME joulery.conf)
install(DIRECTORY slurm DESTINATION share/joulery USE_SOURCE_PERMISSIONS)
