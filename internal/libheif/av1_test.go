package libheif

import "testing"

// Streams as libaom starts them: a temporal delimiter, and the sequence header of a still picture or of an animation.
var av1Streams = map[string]int{
	"\x12\x00\x0a\x0a\x18\x21\xa5\x93\x1a\x20\x21\xa0\xd0\x80":                 301 * 77,
	"\x12\x00\x0a\x0e\x00\x00\x00\x04\xac\xff\x79\xb5\xf2\x20\x21\xa0\xd0\x80": 640 * 48,
}

func TestLargestAV1Frame(t *testing.T) {
	for stream, want := range av1Streams {
		if got := largestAV1Frame([]byte(stream)); got != want {
			t.Errorf("%x: got %d pixels, want %d", stream, got, want)
		}
	}
}

func FuzzLargestAV1Frame(f *testing.F) {
	for stream := range av1Streams {
		f.Add([]byte(stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		if got := largestAV1Frame(stream); got < 0 || got > 1<<32 {
			t.Errorf("got %d pixels, but a side has 16 bits", got)
		}
	})
}
