/* Formats fixed-point numbers for traces and exports, several times faster than printf. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* digits_put may overwrite this many bytes, even if the number is shorter. */
#define DIGITS_ROOM 32

/* Writes `scaled` with a decimal point before its last `decimals` digits, of which there may be up
 * to 8. Returns the end of the text, which has no NUL. */
static inline char *digits_put(char *out, int64_t scaled, int decimals)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char digits[48] = "", *end = digits + 24, *first = end;
    for (uint64_t rest = (uint64_t)llabs(scaled); rest || end - first <= decimals; rest /= 100)
        memcpy(first -= 2, pairs + 2 * (rest % 100), 2);
    first += *first == '0' && end - first > decimals + 1;
    *out = '-';
    out += scaled < 0;
    memcpy(out, first, 24);
    out += end - first - decimals;
    if (decimals == 0)
        return out;
    *out = '.';
    memcpy(out + 1, end - decimals, 8);
    return out + 1 + decimals;
}
