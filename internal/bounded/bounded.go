// Package bounded reads a user's files without trusting them to be small, or to end.
package bounded

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

var errNotRegular = errors.New("not a regular file")

// Open opens a regular file and returns its size. It refuses a pipe or a device, which might never end.
func Open(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a named pipe would block
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// ReadFile reads a regular file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, path, size, limit)
}

// ReadFS is [ReadFile] for a file in a folder or an archive.
func ReadFS(folder fs.FS, name string, limit int64) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errNotRegular}
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, name, info.Size(), limit)
}

// ReadAll reads a stream of at most limit bytes. Its errors call the stream name.
func ReadAll(stream io.Reader, name string, limit int64) ([]byte, error) {
	return read(stream, name, 0, limit)
}

func read(stream io.Reader, name string, size, limit int64) ([]byte, error) {
	var content bytes.Buffer
	if err := ReadInto(&content, stream, name, size, limit); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// ReadInto is [ReadAll] into a buffer, whose content it replaces. size is what the stream claims to
// hold, or 0; a false claim cannot lift the limit.
func ReadInto(buffer *bytes.Buffer, stream io.Reader, name string, size, limit int64) error {
	buffer.Reset()
	if size < 0 || size > limit {
		return &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("a file may have at most %d bytes, got %d", limit, uint64(size))}
	}
	buffer.Grow(int(size) + bytes.MinRead)
	got, err := buffer.ReadFrom(io.LimitReader(stream, limit+1))
	if got > limit {
		return &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("a file may have at most %d bytes, got more", limit)}
	}
	return err
}
