/* The kernel's boot id, which shows whether a stored file is from before a reboot. */
#pragma once

/* The string is never freed. */
const char *boot_id(void);
