/* Runs a helper program from inside an application, unseen by it. */
#pragma once

/* Runs arguments[0] without LD_PRELOAD, with only stderr open to it, and waits for it. The
 * application gets no SIGCHLD, and its own wait() never sees the child. Returns the exit status,
 * 128 plus a signal's number, or a negative errno. */
int spawn_and_wait(char *const arguments[]);
