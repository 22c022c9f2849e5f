/* The control groups that bound a sandbox's memory and processes.
 *
 * They are made below the caller's own, so whatever limits the server limits its jobs too.
 */
#pragma once

#include <glib.h>

typedef struct Cage Cage;

/* Version 2 hands controllers down only from a group with no process in it, so a server that has
 * been given a group of its own moves into a leaf. Call it before starting any thread. */
void cage_make_room(void);

Cage *cage_new(double memory_bytes, double processes, GError **error);

/* Removes the groups, which must be empty by now. */
void cage_free(Cage *cage);

/* Moves the calling process in. It is safe between fork and exec. */
gboolean cage_enter(const Cage *cage);

/* Whether the kernel has killed a process for the lack of memory. */
gboolean cage_ran_out_of_memory(const Cage *cage);
