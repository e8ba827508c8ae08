// TensorFlow reads its settings, and logs, while the loader runs its constructors: before any Go
// code, and before a setenv could last. So the program answers getenv itself, with defaults for
// what the user has not set, and lowers the log level ahead of those constructors.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>

#include "startup_defaults.h"

extern char **environ;

static char *find(char **settings, const char *name) {
  size_t length = strlen(name);
  for (; settings != nullptr && *settings != nullptr; settings++) {
    if (strncmp(*settings, name, length) == 0 && (*settings)[length] == '=') {
      return *settings + length + 1;
    }
  }
  return nullptr;
}

char *getenv(const char *name) {
  char *value = find(environ, name);
  for (const struct setting *setting = defaults; value == nullptr && setting->name != nullptr; setting++) {
    if (strcmp(setting->name, name) == 0) value = (char *)setting->value;
  }
  return value;
}

static void silence_first_log_lines(int argc, char **argv, char **environment) {
  void (*set_min_log_level)(int) = dlsym(RTLD_DEFAULT, "_ZN4absl12lts_2025081414SetMinLogLevelENS0_18LogSeverityAtLeastE");
  const char *level = find(environment, "TF_CPP_MIN_LOG_LEVEL");
  if (set_min_log_level != nullptr) {
    set_min_log_level(level == nullptr ? 3 : *level >= '1' && *level <= '3' ? *level - '0' : 0);
  }
}

[[gnu::section(".preinit_array"), gnu::used]]
static void (*const before_constructors)(int, char **, char **) = silence_first_log_lines;

// Under a ulimit, all threads share one arena of malloc, and a large block is unmapped once it is freed.
// It runs before Go starts threads, each of which would reserve 64 MB.
static void malloc_sparingly(int argc, char **argv, char **environment) {
  struct rlimit space, data;
  if (getrlimit(RLIMIT_AS, &space) == 0 && getrlimit(RLIMIT_DATA, &data) == 0 &&
      (space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY)) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
  }
}

[[gnu::section(".preinit_array"), gnu::used]]
static void (*const before_threads)(int, char **, char **) = malloc_sparingly;
