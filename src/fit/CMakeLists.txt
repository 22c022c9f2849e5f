pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET GLOBAL lapacke)
pkg_check_modules(CMINPACK REQUIRED IMPORTED_TARGET GLOBAL cminpack)
joulery_part(fit joulery_base joulery_model joulery_table PkgConfig::LAPACKE PkgConfig::CMINPACK)

# Derives src/model/server_coefficients.c. It is for developers, and is not installed.
add_executable(fit-servers program/fit_servers.c)
target_link_libraries(fit-servers PRIVATE joulery_fit joulery_cli)
