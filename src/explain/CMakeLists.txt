pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
# libstdc++ is only for its demangler, and needs no C++ compiler under this name.
joulery_part(explain joulery_attribute joulery_regions PkgConfig::LIBDW -l:libstdc++.so.6)
