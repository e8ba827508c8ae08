package startup

// macOS lets no code of a program run before its libraries load, so the defaults hold from then on.

/*
#include <stdlib.h>

#include "startup_defaults.h"

static void set_defaults(void) {
  for (const struct setting *setting = defaults; setting->name != nullptr; setting++) {
    setenv(setting->name, setting->value, 0);
  }
}
*/
import "C"

func init() { C.set_defaults() }
