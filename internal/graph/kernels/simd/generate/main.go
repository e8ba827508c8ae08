// Generate writes the assembly of package simd for one vector width.
package main

import (
	"flag"
	"fmt"
	"math"
	"sync"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

var lanes = flag.Int("lanes", 8, "float32 values in a vector: 8 for AVX2, 16 for AVX-512")

func main() {
	flag.Parse()
	multiply()
	filter()
	transform()
	pool()
	spread()
	accumulate()
	blend()
	transpose()
	dots()
	descend()
	activate()
	exponentiate()
	standardize()
	slide()
	move()
	gather()
	unstandardize()
	sweep()
	stamp()
	correlate()
	multiplyIntegers()
	round()
	// The offsets of the arguments' fields are the compiler's own.
	pass.Compile = pass.Concat(pass.Compile, pass.Func(func(file *ir.File) error {
		file.Includes = append(file.Includes, "go_asm.h")
		return nil
	}))
	asm.Generate()
}

func wide() bool { return *lanes == 16 }

func vectorBytes() int { return *lanes * 4 }

// vector returns a register by number: AVX2 has 16, and AVX-512 has 32.
func vector(number int) reg.Register {
	if wide() {
		return reg.LookupPhysical(reg.KindVector, reg.Index(number), reg.S512)
	}
	return reg.LookupPhysical(reg.KindVector, reg.Index(number), reg.S256)
}

// routine is a function under construction, whose one argument points to a struct.
type routine struct {
	structName string
	arguments  reg.Register
	stack      []operand.Mem
	slots      int // of the stack, in use
}

func begin(name, structName string) *routine {
	asm.TEXT(fmt.Sprint(name, *lanes), asm.NOSPLIT, "func(p *byte)")
	asmkit.RestartLabels()
	return &routine{structName: structName, arguments: asm.Load(asm.Param("p"), asm.GP64())}
}

func (r *routine) field(name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: r.structName + "_" + name}, Base: r.arguments}
}

// load returns a register with an integer field, or with the address of a slice's first element.
func (r *routine) load(name string) reg.GPVirtual { return asmkit.Copy(r.field(name)) }

// stride returns a register with a field that counts float32 values, in bytes.
func (r *routine) stride(name string) reg.GPVirtual {
	bytes := r.load(name)
	asm.SHLQ(operand.U8(2), bytes)
	return bytes
}

// spill moves a value to the stack, to spare a register.
func (r *routine) spill(value reg.Register) operand.Mem {
	if r.slots++; r.slots > len(r.stack) {
		r.stack = append(r.stack, asm.AllocLocal(8))
	}
	slot := r.stack[r.slots-1]
	asm.MOVQ(value, slot)
	return slot
}

// eachVector emits a loop over the field Vectors; offset is the vector's distance in bytes.
func (r *routine) eachVector(body func(offset reg.Register)) {
	offset := asm.GP64()
	asm.XORQ(offset, offset)
	asmkit.Repeat(r.load("Vectors"), func() {
		body(offset)
		advance(vectorBytes(), offset)
	})
}

// unlessZero emits code that is skipped when a field is 0 or nil.
func (r *routine) unlessZero(name string, body func()) {
	skip := asmkit.Label("skip")
	asm.CMPQ(r.field(name), operand.I8(0))
	asm.JEQ(operand.LabelRef(skip))
	body()
	asm.Label(skip)
}

// when emits code that runs, and then returns, if an integer field has a value.
func (r *routine) when(name string, value int, body func()) {
	next := asmkit.Label("next")
	asm.CMPQ(r.field(name), operand.I8(value))
	asm.JNE(operand.LabelRef(next))
	body()
	asmkit.Return()
	asm.Label(next)
}

func advance(bytes int, pointers ...reg.Register) {
	for _, pointer := range pointers {
		asm.ADDQ(operand.I32(bytes), pointer)
	}
}

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

// series addresses places a stride apart, three for each register.
type series struct {
	bases  []reg.Register
	stride reg.Register
}

func newSeries(first operand.Op, stride reg.Register, places int) series {
	s := series{[]reg.Register{asmkit.Copy(first)}, stride}
	for len(s.bases)*3 < places {
		base := asmkit.Lea(asmkit.At(s.bases[len(s.bases)-1], stride, 2))
		asm.ADDQ(stride, base)
		s.bases = append(s.bases, base)
	}
	return s
}

func (s series) at(place int) operand.Mem {
	if place%3 == 0 {
		return at(s.bases[place/3])
	}
	return asmkit.At(s.bases[place/3], s.stride, uint8(place%3))
}

func (s series) add(bytes operand.Op) {
	for _, base := range s.bases {
		asm.ADDQ(bytes, base)
	}
}

// constant fills a register, whose number is below 16, with a value.
func constant(number int, value float32) reg.Register {
	bits, low := asm.GP32(), reg.LookupPhysical(reg.KindVector, reg.Index(number), reg.S128)
	asm.MOVL(operand.U32(math.Float32bits(value)), bits)
	asm.VMOVD(bits, low)
	asm.VBROADCASTSS(low, vector(number))
	return vector(number)
}

func (r *routine) broadcast(name string, number int) reg.Register {
	asm.VBROADCASTSS(r.field(name), vector(number))
	return vector(number)
}

func zero(registers ...reg.Register) {
	for _, v := range registers {
		asm.VXORPS(v, v, v)
	}
}

// clamp limits v. Given a NaN, these instructions return their first operand.
func clamp(v, low, high reg.Register) {
	asm.VMAXPS(v, low, v)
	asm.VMINPS(v, high, v)
}

// gapAfterVectors returns a stride in bytes, less the length of the field Vectors.
func (r *routine) gapAfterVectors(name string) reg.Register {
	gap, length := r.stride(name), asm.GP64()
	asm.IMUL3Q(operand.U8(vectorBytes()), r.field("Vectors"), length)
	asm.SUBQ(length, gap)
	return gap
}

// storeClipped writes the lanes of v that lie before the address end. It may overwrite register 15.
func (r *routine) storeClipped(v reg.Register, to, end operand.Mem) {
	whole, done, room := asmkit.Label("whole"), asmkit.Label("done"), asm.GP64()
	asm.LEAQ(to, room)
	asm.SUBQ(end, room)
	asm.CMPQ(room, operand.I8(-vectorBytes()))
	asm.JLE(operand.LabelRef(whole))
	mask := asmkit.Lea(laneMasks().Offset(vectorBytes()))
	asm.VMOVUPS(asmkit.At(mask, room, 1), vector(15))
	if wide() {
		asm.VPMOVD2M(vector(15), reg.K1)
		asm.VMOVUPS(v, reg.K1, to)
	} else {
		asm.VMASKMOVPS(v, vector(15), to)
	}
	asm.JMP(operand.LabelRef(done))
	asm.Label(whole)
	asm.VMOVUPS(v, to)
	asm.Label(done)
}

// laneMasks is a vector of set lanes, followed by one of clear lanes.
var laneMasks = sync.OnceValue(func() operand.Mem {
	table := asm.GLOBL("laneMasks", asm.RODATA|asm.NOPTR)
	for lane := range 2 * *lanes {
		asm.DATA(4*lane, operand.I32(lane / *lanes - 1))
	}
	return table
})

// endOf returns the address after a slice field.
func (r *routine) endOf(name string) operand.Mem {
	end := asmkit.Copy(r.field(name).Offset(8))
	asm.SHLQ(operand.U8(2), end)
	asm.ADDQ(r.field(name), end)
	return r.spill(end)
}
