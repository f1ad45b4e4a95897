// Preloaded into every program that a test starts, to append its id and arguments to a file.
// Unlike a wrapper script, this leaves the compilers' paths and identities as they are.
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

// glibc hands main's arguments to constructors too.
__attribute__((constructor)) void log_process(int count, char** arguments) {
  const char* path = std::getenv("HARNESS_PROCESS_LOG");
  FILE* log = path == nullptr ? nullptr : std::fopen(path, "ae");
  if (log == nullptr) return;
  flock(fileno(log), LOCK_EX);
  std::fprintf(log, "%d", getpid());
  for (int i = 0; i < count; ++i) std::fprintf(log, "\x1f%s", arguments[i]);
  std::fputc('\x1e', log);
  std::fclose(log);
}

}  // namespace
