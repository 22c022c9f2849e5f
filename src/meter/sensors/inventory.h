/* Which devices a machine has, found by listing folders and without reading any of them.
 *
 * An inventory is a JSON object whose keys are paths and whose values are inode numbers. sysfs
 * gives new numbers to the files of a driver that is loaded again, so two inventories are equal
 * only if the descriptors that were opened between them still work.
 */
#pragma once

#include "meter/sensors/sysroot.h"

/* The devices that the sources read. */
json_t *inventory_of_sensors(Sysroot *root);

/* Adds the paths that match a shell pattern. */
void inventory_add(json_t *inventory, Sysroot *root, const char *pattern);

/* A file's inode number, or 0. */
int64_t inventory_inode(Sysroot *root, const char *path);

/* Names the paths that only `inventory` has, as in "/dev/hsmp and 2 more". NULL if it has none. */
char *inventory_name_extra(json_t *inventory, const json_t *other);
