/* What the runner and the keeper, the first process in the sandbox, say to each other.
 *
 * The keeper's standard input is a socket. It writes "0\n" once it is ready. For each byte that it
 * then reads it runs a script, ends all that the script left behind, and writes the exit status as
 * a line. So the sandbox is built once, and neither that nor compiling is part of a measurement.
 */
#pragma once

#define INIT_PROGRAM "/joulery/keeper"
#define INIT_COMPILE_SCRIPT "/joulery/compile"
#define INIT_RUN_SCRIPT "/joulery/run"
#define INIT_INPUT "/joulery/input"

typedef enum {
    INIT_COMPILE = 'c', /* all of its output goes to standard error */
    INIT_RUN = 'r',
    INIT_RUN_AGAIN = 'a', /* its standard output is dropped */
} InitStep;
