package download

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// Check returns an error unless there is a file at path with the hash, which is written as in a [Request].
func Check(path, hash string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if hash == "" {
		return nil
	}
	algorithm, want, _ := strings.Cut(strings.ToLower(hash), ":")
	sum := sha256.New()
	if algorithm == "md5" {
		sum = md5.New()
	}
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != want {
		return fmt.Errorf("its %s hash must be %s, got %s", algorithm, want, got)
	}
	return nil
}
