package testkit

import (
	"os"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/featurecache"
)

// Tests keep no features in the user's cache. A test binary that a script runs under a command's name follows the script.
func init() {
	if strings.HasSuffix(os.Args[0], ".test") {
		_ = os.Setenv(featurecache.LimitVariable, "0") // it fails only for a name that is not valid
	}
}

// FeatureCache turns the cache of features on for one test, in a cache folder of its own.
func FeatureCache(t *testing.T) featurecache.Cache {
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	t.Setenv(featurecache.LimitVariable, "")
	cache, err := featurecache.Locate()
	Must(t, err)
	return cache
}
