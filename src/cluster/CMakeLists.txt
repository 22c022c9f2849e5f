pkg_check_modules(CLUSTER IMPORTED_TARGET libcurl libmicrohttpd munge sqlite3>=3.24)
if(CLUSTER_FOUND)
  joulery_part(cluster joulery_books joulery_fit joulery_plan joulery_uplink)
endif()
