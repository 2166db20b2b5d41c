// Preloaded into a node, this makes each sync take 400 ms while a file exists, or wait for
// another to go.

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int file) {
  if (access(getenv("SLOW_WHILE_EXISTS"), F_OK) == 0) usleep(400000);
  while (access(getenv("STUCK_WHILE_EXISTS"), F_OK) == 0) usleep(10000);
  return syscall(SYS_fdatasync, file);
}
