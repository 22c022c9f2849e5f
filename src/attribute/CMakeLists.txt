pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET GLOBAL lapacke)
joulery_part(attribute PkgConfig::GLIB PkgConfig::LAPACKE m)
