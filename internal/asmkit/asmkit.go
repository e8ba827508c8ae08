// Package asmkit holds what Staghorn's assembly generators share on top of avo: labels, loops and addresses.
package asmkit

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var labels int

// Label returns a name that no earlier label has.
func Label(kind string) string {
	labels++
	return fmt.Sprint(kind, labels)
}

// RestartLabels numbers the labels of a new function from 1.
func RestartLabels() { labels = 0 }

// Return leaves a function that has used vector registers.
func Return() {
	build.VZEROUPPER()
	build.RET()
}

// Repeat emits a loop that counts down a register or stack slot, which must be above zero.
func Repeat(counter operand.Op, body func()) {
	top := Label("loop")
	build.Label(top)
	body()
	build.DECQ(counter)
	build.JNZ(operand.LabelRef(top))
}

// Loop runs body at least once, for 0, step and so on while that is below limit.
func Loop(limit operand.Op, step int, body func(i reg.GPVirtual)) {
	i, top := build.GP64(), Label("loop")
	build.XORL(i.As32(), i.As32())
	build.Label(top)
	body(i)
	build.ADDQ(operand.U32(step), i)
	build.CMPQ(i, limit)
	build.JLT(operand.LabelRef(top))
}

// Cover is [Loop] for a count of at least step that step need not divide: the last round is moved back.
func Cover(count reg.Register, step int, body func(i reg.GPVirtual)) {
	last := Lea(operand.Mem{Base: count, Disp: -step})
	Loop(count, step, func(i reg.GPVirtual) {
		build.CMPQ(i, last)
		build.CMOVQGT(last, i)
		body(i)
	})
}

// At addresses pointer + index * scale.
func At(pointer, index reg.Register, scale uint8) operand.Mem {
	return operand.Mem{Base: pointer, Index: index, Scale: scale}
}

// Lea returns a new register with an address.
func Lea(address operand.Mem) reg.GPVirtual {
	pointer := build.GP64()
	build.LEAQ(address, pointer)
	return pointer
}

// Copy returns a new register with a 64-bit value.
func Copy(value operand.Op) reg.GPVirtual {
	register := build.GP64()
	build.MOVQ(value, register)
	return register
}
