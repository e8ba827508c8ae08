package decoding

import "github.com/staghorn-ml/staghorn/internal/graph/tf"

// orientation returns EXIF's tag of that name, or 0. It reads the first directory of the first EXIF data in
// the file. Broken metadata counts as no tag.
func (b builder) orientation(file, isPNG tf.Value) tf.Value {
	const mostBytes, tiffMark, orientationTag, longType, entrySize = 1 << 16, 42, 0x0112, 4, 12
	after := func(text, marker tf.Value) tf.Value { // or the whole text, if it lacks the marker
		parts := b.Op("StringSplitV2", tf.Attrs{"maxsplit": 1}, b.Reshape(text, 1), marker).Sibling(1)
		return b.at(parts, b.Sub(b.Op("Size", nil, parts), b.Int(1)))
	}
	inSegment := b.Strings([]string{"Exif\x00\x00"})
	exif := after(file, b.choose(isPNG, b.Strings([]string{"eXIf"}), inSegment))
	exif = b.choose(b.startsWith(exif, "Exif\x00\x00"), after(exif, inSegment), exif) // some PNG files have both
	bytes := b.Cast(b.Op("DecodePaddedRaw", tf.Attrs{"out_type": tf.Uint8}, exif, b.Int(mostBytes)), tf.Int32)

	littleEndian := b.startsWith(exif, "II")
	short := func(start tf.Value, offset int) tf.Value {
		byteAt := func(i int) tf.Value {
			return b.at(bytes, b.Op("Minimum", nil, b.Add(start, b.Int(offset+i)), b.Int(mostBytes-1)))
		}
		first, second := byteAt(0), byteAt(1)
		return b.Add(b.Mul(b.choose(littleEndian, second, first), b.Int(256)), b.choose(littleEndian, first, second))
	}
	lowerHalf := func(start tf.Value, offset int) tf.Value { // of a number of 32 bits
		return b.choose(littleEndian, short(start, offset), short(start, offset+2))
	}
	is := func(x tf.Value, value int) tf.Value { return b.Op("Equal", nil, x, b.Int(value)) }

	directory := lowerHalf(b.Int(0), 4)
	count := b.choose(is(short(b.Int(0), 2), tiffMark), short(directory, 0), b.Int(0))
	entries := b.Add(b.Add(directory, b.Int(2)), b.Mul(b.Op("Range", nil, b.Int(0), count, b.Int(1)), b.Int(entrySize)))
	values := b.choose(is(short(entries, 2), longType), lowerHalf(entries, 8), short(entries, 8))
	found := b.Op("LogicalAnd", nil, is(short(entries, 0), orientationTag), b.Op("LessEqual", nil, values, b.Int(8)))
	return b.Op("Maximum", nil, b.Op("Max", nil, b.choose(found, values, b.Int(0)), b.Int(0)), b.Int(0))
}

// uprightColumns turns an image as its orientation says, and gives it the axes width, height and channels.
func (b builder) uprightColumns(stored, orientation tf.Value) tf.Value {
	mirrors := tf.Const(b.Graph, []int32{ // the rows, the columns and the channels, by orientation
		0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0}, 9, 3)
	mirrored := b.Op("Reverse", nil, stored, b.Cast(b.at(mirrors, orientation), tf.Bool))
	return b.Op("Transpose", nil, mirrored, b.choose(b.Op("GreaterEqual", nil, orientation, b.Int(5)), b.Ints(0, 1, 2), b.Ints(1, 0, 2)))
}
