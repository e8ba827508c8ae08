package jpegscan

import "slices"

// scan walks the blocks of one scan, as in annexes F and G of ITU-T T.81.
type scan struct {
	*bitReader
	progressive bool
	first, last int  // of the coefficients
	refines     bool // them by one bit
	emptyBlocks int  // that are left of a run
}

// part is one component of a scan.
type part struct {
	*component
	dc, ac *table
}

// walkScan reports whether the scan with this header has all of its blocks.
func (f *frame) walkScan(header []byte, coded *bitReader) bool {
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return false
	}
	s := scan{bitReader: coded, progressive: f.progressive, last: coefficients - 1}
	before, after := byte(unseen), byte(0) // the bits that are missing
	if tail := header[len(header)-3:]; f.progressive {
		s.first, s.last, s.refines, after = int(tail[0]), int(tail[1]), tail[2]>>4 != 0, tail[2]&15
		if s.refines {
			before = after + 1
		}
		if s.first > s.last || s.last >= coefficients || (s.first == 0) != (s.last == 0) || s.first > 0 && header[0] > 1 {
			return false
		}
	}
	var parts []part
	for fields := range slices.Chunk(header[1:len(header)-3], 2) {
		i := slices.IndexFunc(f.components, func(c component) bool { return c.id == fields[0] })
		if i < 0 || !f.components[i].advance(s.first, s.last, before, after) {
			return false
		}
		parts = append(parts, part{&f.components[i], f.tables[0][fields[1]>>4&3], f.tables[1][fields[1]&3]})
	}
	f.walkUnits(&s, parts)
	return !s.failed
}

// advance notes a scan of some coefficients, and reports whether it follows from the earlier ones.
func (c *component) advance(first, last int, before, after byte) bool {
	for k := first; k <= last; k++ {
		if c.missing[k] != before {
			return false
		}
		c.missing[k] = after
	}
	return true
}

func (f *frame) walkUnits(s *scan, parts []part) {
	across, down, interleaved := 1, 1, len(parts) > 1
	if !interleaved {
		across, down = parts[0].across, parts[0].down
	}
	covering := func(length, size int) int { return (length + size - 1) / size }
	units := covering(f.width*across, blockSide*f.mostAcross) * covering(f.height*down, blockSide*f.mostDown)
	if s.first > 0 && parts[0].nonzero == nil {
		parts[0].nonzero = make([]uint64, units)
	}
	for unit := 0; unit < units && !s.failed; unit++ {
		if f.interval > 0 && unit > 0 && unit%f.interval == 0 {
			s.restart()
			s.emptyBlocks = 0
		}
		for _, p := range parts {
			blocks := 1
			if interleaved {
				blocks = p.across * p.down
			}
			for range blocks {
				s.block(p, unit)
			}
		}
	}
}

func (s *scan) block(p part, unit int) {
	switch {
	case s.first > 0 && s.refines:
		s.refineAC(p.ac, &p.nonzero[unit])
	case s.first > 0:
		p.nonzero[unit] |= s.firstAC(p.ac)
	case s.refines:
		s.bit()
	default:
		_, size := s.symbol(p.dc)
		s.bits(size)
		s.firstAC(p.ac)
	}
}

// sixteenZeros is the run of the one symbol without a value that does not end a block.
const sixteenZeros = 15

// firstAC returns a bit for each coefficient that it finds to be nonzero.
func (s *scan) firstAC(ac *table) (nonzero uint64) {
	if s.emptyBlocks > 0 {
		s.emptyBlocks--
		return 0
	}
	for k := max(s.first, 1); k <= s.last; k++ {
		run, size := s.symbol(ac)
		if size == 0 && run != sixteenZeros {
			if s.progressive {
				s.emptyBlocks = 1<<run + s.bits(run) - 1
			}
			break
		}
		if k += run; size > 0 {
			s.bits(size)
			nonzero |= 1 << k
		}
	}
	return nonzero
}

func (s *scan) refineAC(ac *table, nonzero *uint64) {
	k := s.first
	// pass reads a bit for each nonzero coefficient, and stops at the zero that follows so many others.
	pass := func(zeros int) {
		for ; k <= s.last; k++ {
			if *nonzero>>k&1 != 0 {
				s.bit()
			} else if zeros--; zeros < 0 {
				return
			}
		}
	}
	for ; s.emptyBlocks == 0 && k <= s.last; k++ {
		run, size := s.symbol(ac)
		if size == 0 && run != sixteenZeros {
			s.emptyBlocks = 1<<run + s.bits(run)
			break
		}
		s.bits(min(size, 1)) // the sign
		if pass(run); size > 0 {
			*nonzero |= 1 << k
		}
	}
	if s.emptyBlocks > 0 {
		pass(coefficients)
		s.emptyBlocks--
	}
}
