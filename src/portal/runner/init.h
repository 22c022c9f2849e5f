/* The protocol between the runner and init, the first process in the sandbox.
 *
 * Init's standard input is a socket, to which it writes "0\n" once it is ready. For each byte that
 * it then reads, it runs a script, kills whatever the script left running, and writes the exit
 * status as a line. So the sandbox is set up once, and neither that nor compiling is measured.
 */
#pragma once

#define INIT_PROGRAM "/joulery/init"
#define INIT_COMPILE_SCRIPT "/joulery/compile"
#define INIT_RUN_SCRIPT "/joulery/run"
#define INIT_INPUT "/joulery/input"

typedef enum {
    INIT_COMPILE = 'c', /* all of its output goes to standard error */
    INIT_RUN = 'r',
    INIT_RUN_AGAIN = 'a', /* its standard output is dropped */
} InitStep;
