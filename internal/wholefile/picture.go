package wholefile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"syscall"
)

// A picture that Staghorn drew names it in the PNG chunk that follows the header, or in a comment that
// begins the JPEG file.
const (
	pngMark      = "tEXtSoftware\x00Staghorn"
	pngHeaderEnd = 33
	jpegStart    = "\xff\xd8"
	jpegMark     = "\xff\xfe\x00\x0aStaghorn"
)

// Marked returns a PNG or JPEG file with the mark by which [IsOutput] knows it, under any name and in
// any folder. Other content is returned as it is.
func Marked(picture []byte) []byte {
	switch {
	case bytes.HasPrefix(picture, []byte(jpegStart)):
		return slices.Insert(picture, len(jpegStart), []byte(jpegMark)...)
	case bytes.HasPrefix(picture, []byte("\x89PNG")):
		chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(pngMark)-len("tEXt"))), pngMark...)
		return slices.Insert(picture, pngHeaderEnd, binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE([]byte(pngMark)))...)
	}
	return picture
}

// isMarked runs on every file of a data set, so it spares the system calls that os.Open adds.
func isMarked(path string) bool {
	file, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(file)
	const afterLength = pngHeaderEnd + 4
	var head [afterLength + len(pngMark)]byte
	_, _ = syscall.Pread(file, head[:], 0) // what is not read is no mark
	return string(head[afterLength:]) == pngMark || bytes.HasPrefix(head[:], []byte(jpegStart+jpegMark))
}
