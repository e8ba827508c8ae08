package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// version is the tag or the commit that Go stamped into the build, and what it was built for.
func version() string {
	module := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		module = build.Main.Version
	}
	return fmt.Sprintf("%s %s/%s, TensorFlow %s", module, runtime.GOOS, runtime.GOARCH, tf.Version())
}
