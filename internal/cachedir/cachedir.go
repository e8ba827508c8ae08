// Package cachedir finds the folder for what Staghorn can fetch or compute again.
package cachedir

import (
	"fmt"
	"os"
	"path/filepath"
)

// Path returns a path in Staghorn's cache: STAGHORN_CACHE, or staghorn in the user's cache folder.
func Path(names ...string) (string, error) {
	root := os.Getenv("STAGHORN_CACHE")
	if root == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no cache folder; set STAGHORN_CACHE: %w", err)
		}
		root = filepath.Join(userCache, "staghorn")
	}
	return filepath.Abs(filepath.Join(append([]string{root}, names...)...))
}
