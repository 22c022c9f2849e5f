pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
joulery_part(tune joulery_fit joulery_job joulery_report PkgConfig::LIBELF)
