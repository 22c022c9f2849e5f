# The collectors that joulery ships. Each is one file on top of kit.c.
joulery_library(meter/collectors/programs SOURCES kit.c credentials.c port.c USES meter/collectors)

function(collector type)
  joulery_program(collector-${type} ${JOULERY_LIBEXEC}/collectors
                  SOURCES ${type}.c USES meter/collectors/programs ${ARGN})
  set_target_properties(collector-${type} PROPERTIES OUTPUT_NAME ${type})
endfunction()
collector(ipmi)
collector(shunt base/table SOURCES pins.c)
collector(wattsup)

if(JOULERY_REDFISH)
  pkg_check_modules(CURL IMPORTED_TARGET libcurl)
else()
  set(CURL_FOUND OFF)
endif()
add_feature_info(Redfish CURL_FOUND "power from BMCs over HTTP (libcurl)")
if(CURL_FOUND)
  collector(redfish LINKS PkgConfig::CURL)
endif()
