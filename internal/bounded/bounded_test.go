package bounded

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestReadsOnlyRegularFilesWithinTheLimit(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "five"), []byte("12345"), 0o666), syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o666)); err != nil {
		t.Fatal(err)
	}
	for _, read := range []func(string, int64) ([]byte, error){
		func(name string, limit int64) ([]byte, error) { return ReadFile(filepath.Join(dir, name), limit) },
		func(name string, limit int64) ([]byte, error) { return ReadFS(os.DirFS(dir), name, limit) },
	} {
		if got, err := read("five", 5); string(got) != "12345" || err != nil {
			t.Errorf("at the limit: %q, %v", got, err)
		}
		if _, err := read("five", 4); err == nil || !strings.Contains(err.Error(), "at most 4 bytes, got 5") {
			t.Errorf("over the limit: %v", err)
		}
		if _, err := read("pipe", 5); !errors.Is(err, errNotRegular) {
			t.Errorf("a pipe: %v", err)
		}
		if _, err := read("absent", 5); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("no file: %v", err)
		}
	}
}

func TestAFalseSizeCannotLiftTheLimit(t *testing.T) {
	if err := ReadInto(&bytes.Buffer{}, strings.NewReader("12345"), "stream", 1, 4); err == nil {
		t.Error("read five bytes under a limit of four")
	}
}
