# This runs as root, so it uses no more than it must.
joulery_library(node/knobs USES meter/sensors)
joulery_library(node USES node/knobs meter/usage plan runs/store)
add_subdirectory(spank)
