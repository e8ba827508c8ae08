#include <stdio.h>
#include <stdlib.h>

#include "libplugin.h"

int main(void) {
  if (TrainAndClassify() != 0) return 1;
  const char *names[] = {"TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS", "TF_OVERRIDE_GLOBAL_THREADPOOL"};
  for (int i = 0; i < 3; i++) {
    if (getenv(names[i]) != nullptr) {
      fprintf(stderr, "FAIL: the library set %s\n", names[i]);
      return 1;
    }
  }
  return 0;
}
