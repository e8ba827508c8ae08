// Package denormals gives a goroutine the floating-point mode of TensorFlow's own threads.
package denormals

import "runtime"

// Flush calls work with denormal numbers read and written as zero. Otherwise they would be slow,
// and a result would depend on which thread computed it.
func Flush(work func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := floatControl()
	defer setFloatControl(before)
	setFloatControl(before | flushToZero | denormalsAreZero)
	work()
}

func floatControl() uint32

func setFloatControl(bits uint32)
