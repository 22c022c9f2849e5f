/* [file /PATH]: any other file with a fixed text. */
#include "devices.h"

void file_build(const Section *section)
{
    tree_text(section_required(section, "text"), "%s", section->id);
}
