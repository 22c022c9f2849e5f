/* The commands that are built into the front program. */
#pragma once

int run_main(int argc, char **argv);
int mark_main(int argc, char **argv);
int show_main(int argc, char **argv);
int sensors_main(int argc, char **argv);
