package preprocessing

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/gif"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"golang.org/x/image/bmp"
)

func TestADecodersPanicIsItsFilesError(t *testing.T) {
	usual := signatures
	defer func() { signatures = usual }()
	signatures = slices.Clone(usual)
	signatures[0].start, signatures[0].format = "FRAIL", &format{"Frail",
		func(file []byte) (header, error) { return header{width: 8000, height: 500 * int(file[5])}, nil },
		func(context.Context, []byte, header) (stored, error) { panic("out of range") }}
	// The header panics, then an ordinary image and a huge one. Each is repeated, as it must leave its bound free.
	for _, file := range slices.Repeat([]string{"FRAIL", "FRAIL\x08", "FRAIL\x20"}, 3) {
		if _, _, err := Decode([]byte(file)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("%q gave %v, want a damaged image", file, err)
		}
	}
}

// countedContext is done once it has been asked a number of times.
type countedContext struct {
	context.Context
	asked, patience int
}

func (c *countedContext) Err() error {
	if c.asked++; c.asked > c.patience {
		return context.DeadlineExceeded
	}
	return nil
}

func TestDecodingStopsSoonAfterItsContextIsDone(t *testing.T) {
	noise := image.NewGray(image.Rect(0, 0, 600, 600))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for name, encode := range map[string]func(io.Writer, image.Image) error{
		"PNG": png.Encode, "BMP": bmp.Encode,
		"GIF": func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
	} {
		var file bytes.Buffer
		testkit.Must(t, encode(&file, noise))
		whole := &countedContext{Context: t.Context(), patience: 1 << 30}
		_, err := WithDecodedContext(whole, file.Bytes(), func(*Pixels) {})
		testkit.Must(t, err)
		half := &countedContext{Context: t.Context(), patience: whole.asked / 2}
		_, err = WithDecodedContext(half, file.Bytes(), func(*Pixels) { t.Errorf("%s: the pixels were used", name) })
		if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrDamaged) || half.asked > half.patience+5 || whole.asked < 16 {
			t.Errorf("%s: got %v after %d of %d reads, want the deadline after half", name, err, half.asked, whole.asked)
		}
	}
}
