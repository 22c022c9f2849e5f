#pragma once

#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_SIZE(Ours, Theirs) SAME(sizeof(Ours), sizeof(Theirs))
#define SAME_PLACE(Ours, ours, Theirs, theirs) SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))
