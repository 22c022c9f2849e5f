/* The tests' side of the machine, which no product code reads. See docs/emulator.md. */
#pragma once

/* /emulator/control takes commands that change power and inject faults, one to a line. */
void control_build(void);

/* /emulator/truth gives the true energy as JSON. */
void truth_build(void);
