#include OWNERS_HEADER

#include "meter/sensors/level_zero_api.h"
#include "same.h"

SAME(ZES_TYPE_PCI_PROPERTIES, ZES_STRUCTURE_TYPE_PCI_PROPERTIES);
SAME(ZES_TYPE_ENGINE_PROPERTIES, ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES);
SAME(ZES_TYPE_POWER_PROPERTIES, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
SAME(ZES_TYPE_MEMORY_STATE, ZES_STRUCTURE_TYPE_MEM_STATE);
SAME(ZES_ENGINES_ALL, ZES_ENGINE_GROUP_ALL);
SAME(ZES_ENGINES_COMPUTE, ZES_ENGINE_GROUP_COMPUTE_ALL);

SAME_SIZE(ZesPciProperties, zes_pci_properties_t);
SAME_PLACE(ZesPciProperties, function, zes_pci_properties_t, address.function);
SAME_SIZE(ZesPowerProperties, zes_power_properties_t);
SAME_PLACE(ZesPowerProperties, is_on_tile, zes_power_properties_t, onSubdevice);
SAME_SIZE(ZesEngineProperties, zes_engine_properties_t);
SAME_PLACE(ZesEngineProperties, is_on_tile, zes_engine_properties_t, onSubdevice);
SAME_SIZE(ZesMemoryState, zes_mem_state_t);
SAME_PLACE(ZesMemoryState, size_bytes, zes_mem_state_t, size);
SAME_SIZE(ZesCounter, zes_power_energy_counter_t);
SAME_PLACE(ZesCounter, time_us, zes_power_energy_counter_t, timestamp);
SAME_PLACE(ZesCounter, time_us, zes_engine_stats_t, timestamp);

#ifdef ZES_POWER_LIMITS_EXT_NAME
SAME(ZES_TYPE_POWER_EXTENSION, ZES_STRUCTURE_TYPE_POWER_EXT_PROPERTIES);
SAME(ZES_DOMAIN_CARD, ZES_POWER_DOMAIN_CARD);
SAME(ZES_DOMAIN_PACKAGE, ZES_POWER_DOMAIN_PACKAGE);
SAME(ZES_DOMAIN_STACK, ZES_POWER_DOMAIN_STACK);
SAME_SIZE(ZesPowerExtension, zes_power_ext_properties_t);
#endif
