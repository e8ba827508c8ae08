// Package maskedcrc computes the checksum of TensorFlow's checkpoints and record files.
package maskedcrc

import (
	"hash/crc32"
	"math/bits"
)

// Sum returns the CRC-32C of data, rotated and offset as LevelDB stores it.
func Sum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}
