pkg_check_modules(SQLITE IMPORTED_TARGET GLOBAL sqlite3>=3.24)
if(SQLITE_FOUND)
  joulery_part(database joulery_base PkgConfig::SQLITE)
endif()
