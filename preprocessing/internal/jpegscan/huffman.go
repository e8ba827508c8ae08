package jpegscan

const longestCode = 16

// table is a Huffman code: how many codes each length has, and their symbols in order.
type table struct{ counts, symbols []byte }

// readTable returns nil for a table that is cut short.
func readTable(segment []byte) (_ *table, rest []byte) {
	if len(segment) < longestCode {
		return nil, nil
	}
	end := longestCode
	for _, count := range segment[:longestCode] {
		end += int(count)
	}
	if end > len(segment) {
		return nil, nil
	}
	return &table{segment[:longestCode], segment[longestCode:end]}, segment[end:]
}

// bitReader reads coded data, and takes no byte before it needs a bit of it. Once it has failed it gives zeros.
type bitReader struct {
	data    []byte
	next    int
	current byte
	left    int // bits of current
	failed  bool
}

func (r *bitReader) bit() int {
	if r.left == 0 {
		rest := r.data[r.next:]
		switch {
		case len(rest) > 0 && rest[0] != 0xff:
			r.next++
		case len(rest) > 1 && rest[1] == 0:
			r.next += 2
		default:
			r.failed = true
			return 0
		}
		r.current, r.left = rest[0], 8
	}
	r.left--
	return int(r.current >> r.left & 1)
}

func (r *bitReader) bits(count int) (value int) {
	for range count {
		value = value<<1 | r.bit()
	}
	return value
}

// symbol returns the two halves of the next symbol: a run of zeros, and the size of the value after them.
func (r *bitReader) symbol(t *table) (run, size int) {
	if t != nil {
		code, first := 0, 0 // within the codes of one length; the index of their first symbol
		for _, count := range t.counts {
			if code = code<<1 | r.bit(); code < int(count) {
				symbol := int(t.symbols[first+code])
				return symbol >> 4, symbol & 15
			}
			code, first = code-int(count), first+int(count)
		}
	}
	r.failed = true
	return 0, 0
}

// restart passes the restart marker that must come next.
func (r *bitReader) restart() {
	start := r.next
	for r.next < len(r.data) && r.data[r.next] == 0xff {
		r.next++
	}
	if r.next == start || r.next == len(r.data) || r.data[r.next]&^7 != firstRestart {
		r.failed = true
		return
	}
	r.next, r.left = r.next+1, 0
}
