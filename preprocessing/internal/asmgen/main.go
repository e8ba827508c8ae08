// Command asmgen writes the AVX2 kernels that preprocessing/kernels_amd64.go declares. Run it with
// `go generate ./preprocessing`.
package main

import (
	"encoding/binary"
	"fmt"
	"go/types"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"golang.org/x/tools/go/packages"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

type (
	vector = reg.VecVirtual
	mem    = operand.Mem
)

// target is the package of the kernels, whose structs and constants they share.
var target *types.Package

func main() {
	const path = "github.com/staghorn-ml/staghorn/preprocessing"
	build.Package(path)
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes | packages.NeedSyntax}, path)
	must(err)
	target = loaded[0].Types
	for _, generate := range []func(){
		sampleRGB, sampleGray, mapLevels, mapBytes, resampleRGB, weighRows, toLuma, relight,
		clipCounts, accumulate, interleave, blendCurves, blurDown, blurAcross, medianRow,
		smallMedian(3), smallMedian(5),
	} {
		generate()
		asmkit.Return()
	}
	build.Generate()
}

func must(err error) {
	if err != nil {
		panic(err) //nolint:forbidigo // a generator, never part of the product
	}
}

// kernel starts the function of that name.
func kernel(name string) {
	build.Implement(name)
}

// goConstant returns an integer constant of the target package.
func goConstant(name string) (value int32) {
	_, err := fmt.Sscan(target.Scope().Lookup(name).(*types.Const).Val().ExactString(), &value)
	must(err)
	return value
}

func load(c gotypes.Component) reg.Register { return build.Load(c, build.GP64()) }

func param(name string) reg.Register { return load(build.Param(name)) }

func base(slice string) reg.Register { return load(build.Param(slice).Base()) }

func length(slice string) reg.Register { return load(build.Param(slice).Len()) }

func address(c gotypes.Component) mem {
	resolved, err := c.Resolve()
	must(err)
	return resolved.Addr
}

// op runs an instruction of two sources, in Go's operand order, into a new register.
func op(instruction func(a, b, dst operand.Op), a, b operand.Op) vector {
	dst := build.YMM()
	instruction(a, b, dst)
	return dst
}

// opN is op for the instructions that avo declares with a list of operands.
func opN(instruction func(...operand.Op), sources ...operand.Op) vector {
	dst := build.YMM()
	instruction(append(sources, dst)...)
	return dst
}

func broadcast(m mem) vector { return opN(build.VPBROADCASTD, m) }

func loadVector(m mem) vector {
	dst := build.YMM()
	build.VMOVDQU(m, dst)
	return dst
}

func zero() vector {
	dst := build.YMM()
	build.VPXOR(dst, dst, dst)
	return dst
}

func highHalf(v vector) vector {
	half := build.XMM()
	build.VEXTRACTI128(operand.U8(1), v, half)
	return half
}

var constants = map[[32]byte]mem{}

func constant(content [32]byte) mem {
	if _, ok := constants[content]; !ok {
		constants[content] = build.GLOBL(fmt.Sprintf("constant%d", len(constants)), attr.RODATA|attr.NOPTR)
		for i := 0; i < len(content); i += 8 {
			build.DATA(i, operand.U64(binary.LittleEndian.Uint64(content[i:])))
		}
	}
	return constants[content]
}

// ints returns a constant vector that repeats the values.
func ints(values ...int32) mem {
	var content [32]byte
	for i := range 8 {
		binary.LittleEndian.PutUint32(content[4*i:], uint32(values[i%len(values)]))
	}
	return constant(content)
}

func floats(values ...float32) mem {
	bits := make([]int32, len(values))
	for i, value := range values {
		bits[i] = int32(math.Float32bits(value))
	}
	return ints(bits...)
}

// none in a shuffle gives a byte of zero.
const none = 0x80

// shuffle returns the constant for VPSHUFB that takes byte i of each half from where source says.
func shuffle(source func(half, i int) int) mem {
	var content [32]byte
	for i := range content {
		content[i] = byte(source(i/16, i%16))
	}
	return constant(content)
}

// storeLevels saturates 8 integers to bytes and stores them.
func storeLevels(v vector, to mem) {
	packed := highHalf(v)
	build.VPACKSSDW(packed, v.AsX(), packed)
	build.VPACKUSWB(packed, packed, packed)
	build.VMOVQ(packed, to)
}
