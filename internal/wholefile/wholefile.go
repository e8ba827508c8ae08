// Package wholefile makes files and folders appear whole or not at all.
package wholefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with data.
func Write(path string, data []byte) error {
	return Create(path, true, func(draft string) error { return os.WriteFile(draft, data, 0o666) })
}

// Create has write make a file or folder at a draft path beside path, flushes it to disk and moves
// it into place. Unless replace is set, something already at path is an error that wraps
// [fs.ErrExist]. What was there is lost only once the new one is whole.
func Create(path string, replace bool, write func(draft string) error) error {
	path = filepath.Clean(path)
	if !replace {
		if err := Absent(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	workshop, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workshop)
	draft := filepath.Join(workshop, "new"+filepath.Ext(path))
	if err := write(draft); err != nil {
		return err
	}
	if err := filepath.WalkDir(draft, flush); err != nil {
		return err
	}
	err = os.Rename(draft, path)
	if err == nil || !replace || Absent(path) == nil {
		return err
	}
	// A rename cannot replace a folder, so the old one steps aside first.
	old := filepath.Join(workshop, "old")
	if err := os.Rename(path, old); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return nil
}

// Absent returns an error that wraps [fs.ErrExist] if something is at path.
func Absent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	return nil
}

func flush(path string, _ fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
