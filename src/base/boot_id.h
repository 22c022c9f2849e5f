/* The kernel's id for this boot, by which a stored file is known to be from before a reboot. */
#pragma once

/* The string is never freed. */
const char *boot_id(void);
