/* Frames on disk, in the current folder. Every file is flushed to the device. Errors exit. */
#pragma once

/* Writes a frame's temperatures as `parts` files of whole rows, each from its own thread. */
void dump_write(const double *field, int size, int frame, int parts);

/* Reads them back from the device, as a later job would have to. */
void dump_read(double *field, int size, int frame, int parts);

/* Draws a frame as frame-NNNN.png. */
void image_write(const double *field, int size, int frame);
