package files

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/staghorn-ml/staghorn/internal/cachedir"
)

// indexTar notes where each file of a tar archive lies. A compressed archive cannot be read out of
// order, so its files are copied into one that has no name.
func (a *archive) indexTar() (err error) {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	stream, err := decompressed(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	store, room := file, int64(0)
	if stream != file {
		defer file.Close()
		defer stream.Close()
		if store = cachedir.NamelessFile(); store == nil {
			return errors.New("found no folder in which to unpack it; set STAGHORN_CACHE, or unpack it first")
		}
		room = cachedir.FreeBytes(store) / 2
	}
	defer func() {
		if err != nil {
			_ = store.Close() // the first error tells more
		}
	}()
	for reader := tar.NewReader(stream); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // no name is used on disk
			return fmt.Errorf("not a whole tar archive: %w", err)
		}
		if target, exists := a.members[linkTarget(header)]; exists {
			a.add(header.Name, target)
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		start, err := store.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		size := header.Size
		if store != file && size <= MaxBytes { // a larger file is refused before it is read
			if start+size > room {
				return fmt.Errorf("unpacked, it may take half of the cache folder's free space, %d MB, and takes more; unpack it elsewhere", room>>20)
			}
			if _, err := io.Copy(store, reader); err != nil {
				return fmt.Errorf("cannot unpack %s: %w", header.Name, err)
			}
		}
		a.add(header.Name, member{uint64(size), func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(store, start, size)), nil
		}})
	}
}

// linkTarget returns the name of the member that a link stands for, or "".
func linkTarget(header *tar.Header) string {
	switch header.Typeflag {
	case tar.TypeLink:
		return path.Join("/", header.Linkname)
	case tar.TypeSymlink:
		return path.Join("/", path.Dir(header.Name), header.Linkname)
	}
	return ""
}

// decompressed goes by a file's first bytes, as browsers unpack downloads and keep their names. It
// returns the file itself if that is not compressed.
func decompressed(file *os.File) (io.ReadCloser, error) {
	head := make([]byte, 4)
	_, _ = file.ReadAt(head, 0) // the tar reader reports a short file
	switch buffered := bufio.NewReader(file); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(head, []byte("BZh")):
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	case bytes.HasPrefix(head, []byte("\xfd7zX")):
		reader, err := xz.NewReader(buffered)
		return io.NopCloser(reader), err
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		reader, err := zstd.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	return file, nil
}
