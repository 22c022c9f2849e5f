/* What a study found, as the one document that is stored, exported, printed and drawn. */
#pragma once

#include "job/tune/study.h"

json_t *result_new(const Study *study, const char *id);
