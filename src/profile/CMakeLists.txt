pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

joulery_library(profile USES base lib/protocol)
joulery_library(profile/attribution USES profile model/fit)
# libstdc++ is only for its demangler, and needs no C++ compiler under this name.
joulery_library(profile/explain USES profile/attribution
                LINKS PkgConfig::LIBDW -l:libstdc++.so.6)
