pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET GLOBAL lapacke)
pkg_check_modules(CMINPACK REQUIRED IMPORTED_TARGET GLOBAL cminpack)

joulery_library(model USES base)
joulery_library(model/fit USES model LINKS PkgConfig::LAPACKE PkgConfig::CMINPACK)
joulery_library(model/tables USES model base/table)
