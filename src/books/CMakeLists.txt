pkg_check_modules(SQLITE IMPORTED_TARGET GLOBAL sqlite3>=3.24)
if(SQLITE_FOUND)
  joulery_part(books joulery_job joulery_table PkgConfig::SQLITE)
endif()
