package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// Share has several processes, the ranks, open one data set together. Each owns every Ranks-th image
// of the listing: it decodes and keeps those, and any other once a batch needs it.
type Share struct {
	Rank, Ranks int
	// Exchange gives this rank's findings to the others, and returns those of all, in their order.
	Exchange func(own Findings) ([]Findings, error)
}

// alone is the share of a process that has all.
var alone = Share{Ranks: 1, Exchange: func(own Findings) ([]Findings, error) { return []Findings{own}, nil }}

func (s Share) owner(number int) int { return number % s.Ranks }

// owned returns how many of so many listed images are this rank's.
func (s Share) owned(listed int) int { return (listed + s.Ranks - 1 - s.Rank) / s.Ranks }

// place returns an image's position in an order of the listing that has this rank's own images first.
func (s Share) place(number, listed int) int {
	if s.owner(number) == s.Rank {
		return number / s.Ranks
	}
	return s.owned(listed) + number - s.owned(number)
}

// Findings are what one rank has learnt of its own images, in a form that encoding/gob takes.
type Findings struct {
	Listed     int // by all ranks together
	Photos     []finding
	Statistics preprocessing.Statistics
}

// finding is what decoding tells of one image.
type finding struct {
	Failure     string
	Fingerprint []byte
	Info        preprocessing.Info
	Gray        []uint8
	Hash        hash
	Contrast    float32
	Survey      samples.Survey
}

// finding shares no memory with the photo.
func (p *photo) finding() finding {
	return finding{"", slices.Clone(p.fingerprint[:]), p.info, slices.Clone(p.signature.gray[:]), p.signature.hash, p.signature.contrast, p.survey}
}

func (p *photo) adopt(f finding) {
	p.fingerprint, p.info, p.signature = Fingerprint(f.Fingerprint), f.Info, signature{[signatureCells]uint8(f.Gray), f.Hash, f.Contrast}
	p.survey = f.Survey
}

// completePhotos fills in the photos, and the failures to decode them, that other ranks own.
func (s Share) completePhotos(photos []photo, failures []error) error {
	if s.Ranks == 1 {
		return nil
	}
	own := Findings{Listed: len(photos)}
	for i := s.Rank; i < len(photos); i += s.Ranks {
		f := photos[i].finding()
		if failures[i] != nil {
			f.Failure = failures[i].Error()
		}
		own.Photos = append(own.Photos, f)
	}
	all, err := s.Exchange(own)
	if err != nil {
		return err
	}
	if rank := slices.IndexFunc(all, func(f Findings) bool { return f.Listed != own.Listed }); rank >= 0 {
		return fmt.Errorf("all ranks must see the same images, but rank %d finds %d and rank %d finds %d", s.Rank, own.Listed, rank, all[rank].Listed)
	}
	for i := range photos {
		f := all[s.owner(i)].Photos[i/s.Ranks]
		if photos[i].adopt(f); f.Failure != "" {
			failures[i] = errors.New(f.Failure)
		}
	}
	return nil
}

// portion returns this rank's items of a batch. The portions differ in size by one at most, and a rank
// gets another's image only where it owns too few of the batch.
func (s *Split) portion(batch []int) []int {
	share := s.dataset.share
	room := make([]int, share.Ranks)
	for rank := range room {
		room[rank] = (len(batch) + rank) / share.Ranks // the least for rank 0, which also writes
	}
	var own, spare []int
	for _, index := range batch {
		owner := share.owner(s.numbers[index])
		if room[owner] == 0 {
			spare = append(spare, index)
			continue
		}
		if room[owner]--; owner == share.Rank {
			own = append(own, index)
		}
	}
	for _, taken := range room[:share.Rank] {
		spare = spare[taken:]
	}
	return append(own, spare[:room[share.Rank]]...)
}
