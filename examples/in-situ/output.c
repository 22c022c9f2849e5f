#include "output.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <png.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Flushes a file, and drops it from the page cache. */
static void store(FILE *file, const char *name)
{
    if (fflush(file) != 0 || fsync(fileno(file)) != 0)
        err(1, "cannot write %s", name);
    posix_fadvise(fileno(file), 0, 0, POSIX_FADV_DONTNEED);
    fclose(file);
}

static void transfer(double *field, int size, int frame, int parts, bool writes)
{
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++) {
        char name[64];
        snprintf(name, sizeof name, "frame-%04d.%d.raw", frame, part);
        size_t first = (size_t)size * part / parts,
               rows = (size_t)size * (part + 1) / parts - first;
        size_t row_bytes = size * sizeof *field;
        FILE *file = fopen(name, writes ? "wb" : "rb");
        if (!file || rows != (writes ? fwrite(field + first * size, row_bytes, rows, file)
                                     : fread(field + first * size, row_bytes, rows, file)))
            err(1, "cannot %s %s", writes ? "write" : "read", name);
        if (writes)
            store(file, name);
        else
            fclose(file);
    }
}

void dump_write(const double *field, int size, int frame, int parts)
{
    transfer((double *)field, size, frame, parts, true);
}

void dump_read(double *field, int size, int frame, int parts)
{
    transfer(field, size, frame, parts, false);
}

static png_byte level(double brightness)
{
    return (png_byte)lround(255 * fmin(fmax(brightness, 0), 1));
}

void image_write(const double *field, int size, int frame)
{
    size_t cells = (size_t)size * size;
    png_byte *pixels = malloc(cells);
    if (!pixels)
        err(1, "cannot hold an image");
#pragma omp parallel for
    for (size_t i = 0; i < cells; i++)
        pixels[i] = level(sqrt(field[i]));

    png_byte colours[256][3]; /* black, red, yellow, white */
    for (int i = 0; i < 256 * 3; i++)
        colours[i / 3][i % 3] = level((i - i % 3) / 255.0 - i % 3);

    char name[64];
    snprintf(name, sizeof name, "frame-%04d.png", frame);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = size,
                       .height = size,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = 256};
    FILE *file = fopen(name, "wb");
    if (!file || !png_image_write_to_stdio(&image, file, 0, pixels, 0, colours))
        err(1, "cannot write %s", name);
    store(file, name);
    free(pixels);
}
