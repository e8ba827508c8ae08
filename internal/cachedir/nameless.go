package cachedir

import (
	"os"

	"golang.org/x/sys/unix"
)

// NamelessFile returns an empty private file, or nil. It prefers the cache folder, as the folder
// for temporary files is often memory.
func NamelessFile() *os.File {
	folders := []string{os.TempDir()}
	if folder, err := Path(); err == nil && os.MkdirAll(folder, 0o700) == nil {
		folders = []string{folder, os.TempDir()}
	}
	for _, folder := range folders {
		if file, err := os.CreateTemp(folder, "spill-"); err == nil {
			if os.Remove(file.Name()) == nil {
				return file
			}
			_ = file.Close()
		}
	}
	return nil
}

// FreeBytes returns the space that the user may still take on a file's disk.
func FreeBytes(file *os.File) int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &disk) != nil {
		return 0
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}
