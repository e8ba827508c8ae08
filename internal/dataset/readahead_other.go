//go:build !linux

package dataset

import "os"

// Only Linux is told how a file will be read.

func expectRandomReads(*os.File) {}

func expectRead(*os.File, int, int) {}
