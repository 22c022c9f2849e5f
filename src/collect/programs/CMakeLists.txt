# The collectors that joulery ships. Each is one file on top of kit.c.
add_library(joulery_collector_kit STATIC kit.c credentials.c port.c)
target_link_libraries(joulery_collector_kit PUBLIC joulery_collect)

function(collector type)
  joulery_program(collector-${type} ${JOULERY_LIBEXEC}/collectors
                  SOURCES ${type}.c LINKS joulery_collector_kit ${ARGN})
  set_target_properties(collector-${type} PROPERTIES OUTPUT_NAME ${type})
endfunction()
collector(ipmi)
collector(shunt joulery_table)
target_sources(collector-shunt PRIVATE pins.c)
collector(wattsup)

if(JOULERY_REDFISH)
  pkg_check_modules(CURL IMPORTED_TARGET libcurl)
else()
  set(CURL_FOUND OFF)
endif()
add_feature_info(Redfish CURL_FOUND "power from BMCs over HTTP (libcurl)")
if(CURL_FOUND)
  collector(redfish PkgConfig::CURL)
endif()
