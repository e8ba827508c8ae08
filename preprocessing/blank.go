package preprocessing

import (
	"errors"

	"github.com/staghorn-ml/staghorn/internal/samples"
)

// ErrBlank is the error for an image that has content, but that a recipe's value range or background
// turns blank. It also counts as [ErrUnsupported].
var ErrBlank = errors.New("blank image")

// blankError says why an image is blank, and what to do.
type blankError string

func (e blankError) Error() string { return "the model would see a blank image: " + string(e) }

func (blankError) Is(target error) bool { return target == ErrBlank || target == ErrUnsupported }

// AllowingBlank returns a recipe that differs only in that it never fails with [ErrBlank].
func (r *Recipe) AllowingBlank() *Recipe {
	allowing := *r
	allowing.allowsBlank = true
	return &allowing
}

// read applies the recipe's range and background. An opaque 8-bit image needs neither, and is not looked at.
func (r *Recipe) read(s stored) (*Pixels, error) {
	reading := r.reading()
	p := s.read(reading)
	if s.samples == nil || r.allowsBlank {
		return p, nil
	}
	if loss, lost := s.samples.LossIn(reading, p.Data); lost {
		return nil, blankError(loss.Cause + "; " + remedyFor(loss))
	}
	return p, nil
}

func remedyFor(loss samples.Loss) string {
	if loss.ByBackground {
		return "save it without transparency, on a background that shows it, or train with such images"
	}
	return "scale its values like those of the training images, or train with such images"
}
