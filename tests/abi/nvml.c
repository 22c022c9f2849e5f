#include OWNERS_HEADER

enum {
    THEIR_SUCCESS = NVML_SUCCESS
};
#define NVML_SUCCESS OUR_SUCCESS

#include "meter/sensors/nvml_api.h"
#include "same.h"

SAME(OUR_SUCCESS, THEIR_SUCCESS);
SAME(NVML_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NVML_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(NVML_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
#ifdef NVML_FI_DEV_POWER_INSTANT
SAME(NVML_FIELD_INSTANT_POWER, NVML_FI_DEV_POWER_INSTANT);
#endif

SAME_SIZE(NvmlProcess, nvmlProcessInfo_t);
SAME_PLACE(NvmlProcess, gpu_instance, nvmlProcessInfo_t, gpuInstanceId);
SAME_SIZE(NvmlAttributes, nvmlDeviceAttributes_t);
SAME_PLACE(NvmlAttributes, gpu_instance_slices, nvmlDeviceAttributes_t, gpuInstanceSliceCount);
SAME_SIZE(NvmlField, nvmlFieldValue_t);
SAME_PLACE(NvmlField, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(NvmlField, value, nvmlFieldValue_t, value);
SAME_SIZE(NvmlPci, nvmlPciInfo_t);
SAME_PLACE(NvmlPci, domain, nvmlPciInfo_t, domain);
SAME_PLACE(NvmlPci, device, nvmlPciInfo_t, device);
SAME_SIZE(NvmlUse, nvmlUtilization_t);
SAME_SIZE(NvmlMemory, nvmlMemory_t);
SAME_PLACE(NvmlMemory, used_bytes, nvmlMemory_t, used);
