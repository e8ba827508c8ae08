package kernels

import (
	"math"
	"math/rand/v2"
	"os"
	"syscall"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

var nan = float32(math.NaN())

// trial is one random case. Its buffers touch a page that faults, at their start or at their end.
type trial struct {
	*rapid.T
	random   *rand.Rand
	atEnd    bool
	integers bool // small integers make ties, and exact sums
}

func newTrial(t *rapid.T) *trial {
	return &trial{T: t, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), atEnd: rapid.IntRange(0, 3).Draw(t, "guard") < 3}
}

func (t *trial) between(name string, low, high int) int {
	return rapid.IntRange(low, high).Draw(t.T, name)
}

func (t *trial) chance(name string) bool { return rapid.Bool().Draw(t.T, name) }

func (t *trial) bytes(n int) []byte {
	if n == 0 {
		return nil
	}
	page := os.Getpagesize()
	size := roundUp(n, page)
	memory, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(memory) })
		err = syscall.Mprotect(memory[page:page+size], syscall.PROT_READ|syscall.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	if t.atEnd {
		return memory[page+size-n : page+size : page+size]
	}
	return memory[page : page+n : page+n]
}

// output returns a buffer of NaNs, so that a value which is never written fails the comparison.
func (t *trial) output(n int) []float32 {
	if n == 0 {
		return nil
	}
	values := unsafe.Slice((*float32)(unsafe.Pointer(&t.bytes(4 * n)[0])), n)
	for i := range values {
		values[i] = nan
	}
	return values
}

func (t *trial) input(n int, scale float64) []float32 {
	values := t.output(n)
	for i := range values {
		if values[i] = float32(t.random.NormFloat64() * scale); t.integers {
			values[i] = float32(t.random.IntN(3) - 1)
		}
	}
	return values
}

var teams = map[simd.Set]*Team{}

// team returns a team whose scratch memory holds NaNs.
func (t *trial) team(set simd.Set) *Team {
	if teams[set] == nil {
		teams[set] = NewTeam(set)
	}
	team := teams[set]
	team.SetThreads(t.between("threads", 1, 3))
	arenas := []*arena{&team.shared}
	for _, w := range team.workers {
		arenas = append(arenas, &w.arena)
	}
	for _, a := range arenas {
		a.filled(1<<18, nil, nan)
		a.reset()
	}
	return team
}

// near compares within 1e-4 of the largest wanted magnitude, or of floor if sums have cancelled.
func (t *trial) near(what string, got, want []float32, floor float32) {
	t.Helper()
	got, want = append([]float32{floor}, got...), append([]float32{floor}, want...)
	if relative := testkit.RelativeError(got, want); relative > 1e-4 {
		t.Fatalf("%s: relative error %.3g", what, relative)
	}
}
