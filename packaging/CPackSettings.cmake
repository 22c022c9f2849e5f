set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME joulery-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT joulery)
set(CPACK_PACKAGE_VENDOR joulery)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measure and reduce the energy that jobs use")
set(CPACK_PACKAGE_DESCRIPTION
    "joulery tells how much energy a job uses, where it goes, and how far to trust
the figure. It finds the settings that use least, and keeps a Slurm cluster
within a power budget.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# No package starts a service: that is the administrator's choice.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS bubblewrap)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "freeipmi-tools, libpfm4, munge")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/postinst)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none\n%define __strip /bin/true")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    sbin libexec lib/systemd lib/systemd/system lib/sysusers.d lib/cmake
    ${CMAKE_INSTALL_LIBDIR}/pkgconfig share/man share/man/man1 share/man/man8 share/bash-completion
    share/bash-completion/completions share/zsh share/zsh/site-functions share/fish
    share/fish/vendor_completions.d)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/)
if(JOULERY_BUNDLE)
  # The private libraries must not stand in for the system's.
  set(CPACK_RPM_PACKAGE_AUTOREQPROV " no")
  set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= 2.28")
endif()

include(CPack)
