package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
)

// RunFiles are the files in which a run names its training images. Signatures may be missing.
type RunFiles struct{ Signatures, Splits string }

// A signatures file has this header, and for each image its fingerprint, its signature's gray levels,
// 32 little-endian bits each for its contrast, width and height, and its absolute path with a NUL.
const (
	signaturesHeader = "staghorn signatures 1\n"
	signatureBytes   = len(Fingerprint{}) + signatureCells + 3*4
)

// Signatures returns the file by which the scenes of the training images are recognized in other data.
func (d *Dataset) Signatures() []byte { return d.signatures }

func encodeSignatures(photos []photo) []byte {
	file := append(make([]byte, 0, len(photos)*(signatureBytes+len(photos[0].path))), signaturesHeader...)
	working, _ := os.Getwd()
	for i := range photos {
		if p := &photos[i]; p.split == train && p.leftOut == "" {
			file = append(append(file, p.fingerprint[:]...), p.signature.gray[:]...)
			for _, word := range [...]uint32{math.Float32bits(p.signature.contrast), uint32(p.info.Width), uint32(p.info.Height)} {
				file = binary.LittleEndian.AppendUint32(file, word)
			}
			path := p.path
			if !filepath.IsAbs(path) {
				path = filepath.Join(working, path)
			}
			file = append(append(file, path...), 0)
		}
	}
	return file
}

// decodeSignatures returns nil for a file that is damaged or of another version.
func decodeSignatures(file []byte) []photo {
	rest, ok := bytes.CutPrefix(file, []byte(signaturesHeader))
	photos := make([]photo, 0, len(rest)/signatureBytes)
	for ok && len(rest) > signatureBytes {
		var p photo
		var path []byte
		gray := rest[copy(p.fingerprint[:], rest):]
		words := gray[copy(p.signature.gray[:], gray):]
		p.signature.contrast = math.Float32frombits(binary.LittleEndian.Uint32(words))
		p.info.Width, p.info.Height = int(binary.LittleEndian.Uint32(words[4:])), int(binary.LittleEndian.Uint32(words[8:]))
		path, rest, ok = bytes.Cut(rest[signatureBytes:], []byte{0})
		p.path = string(path)
		photos = append(photos, p)
	}
	if !ok || len(rest) > 0 {
		return nil
	}
	return photos
}

// trainedPhotos returns the images of options.Run that the model was trained on, but for those that are
// listed. Without the run's signatures, all are decoded again, and lost names those that are gone or changed.
func trainedPhotos(ctx context.Context, listed []photo, threads int, options Options) (trained []photo, lost []string, err error) {
	if options.Run == (RunFiles{}) {
		return nil, nil, nil
	}
	wanted := setOf(options.TrainedOn)
	file, _ := os.ReadFile(options.Run.Signatures)
	if trained = decodeSignatures(file); len(trained) == 0 {
		splits, err := layout.Read(ctx, config.Data{Train: options.Run.Splits}, layout.AsStated)
		if err != nil {
			return nil, []string{options.Run.Splits}, ctx.Err()
		}
		var entries []entry
		for _, row := range splits.Sources[0].Rows {
			if row.Split == layout.Train {
				entries = append(entries, entry{path: row.Path})
			}
		}
		lost = splits.Sources[0].Missing
		d := &Dataset{threads: threads, share: alone}
		if trained, err = d.decodeAll(ctx, entries, options.Progress); err != nil {
			return nil, nil, err
		}
		for _, skipped := range d.Skipped {
			lost = append(lost, skipped.Path)
		}
		for i := range trained {
			if !wanted[trained[i].fingerprint] {
				lost = append(lost, trained[i].path)
			}
		}
	}
	for i := range listed {
		delete(wanted, listed[i].fingerprint)
	}
	return slices.DeleteFunc(trained, func(p photo) bool { return !wanted[p.fingerprint] }), lost, nil
}

func setOf(fingerprints []Fingerprint) map[Fingerprint]bool {
	set := make(map[Fingerprint]bool, len(fingerprints))
	for _, fingerprint := range fingerprints {
		set[fingerprint] = true
	}
	return set
}

func lostWarning(lost []string) string {
	return fmt.Sprintf("the score may be optimistic: the images could not be compared with %d of the run's files, which are gone or have changed, such as %s",
		len(lost), slices.Min(lost))
}
