package dataset

import (
	"os"

	"golang.org/x/sys/unix"
)

// These tell the system how a file will be read. They change the speed alone, so they may fail.

func expectRandomReads(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM) }

func expectRead(file *os.File, start, length int) {
	_ = unix.Fadvise(int(file.Fd()), int64(start), int64(length), unix.FADV_WILLNEED)
}
