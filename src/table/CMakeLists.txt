find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
joulery_part(table joulery_base joulery_model ZLIB::ZLIB ${CSV_LIBRARY})
