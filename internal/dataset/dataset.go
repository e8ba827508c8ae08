package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// NoCache, as a memory budget, keeps no image in memory or on disk.
const NoCache = -1

// ballastBytes is about how much garbage decoding may leave between two collections.
const ballastBytes = 16 << 20

// Options say how a data set is opened. The zero value is usable.
type Options struct {
	Seed         int64
	Threads      int                   // 0: one for each processor
	MemoryBudget int64                 // bytes of prepared images in memory; 0: data.cache_mb
	Progress     func(done, total int) // called after each image, never from two goroutines at once
	TrainedOn    []Fingerprint         // images that an earlier run trained on: kept out of the test split
	Run          RunFiles              // of that run, to find other frames of their scenes
	Share        *Share                // nil: this process opens the data set alone
	Folds        int                   // the most into which [Dataset.Folds] divides the training images
	// Remember, unless it is off, keeps what decoding tells of each image between runs. An image that it
	// knows is decoded only once a batch needs it.
	Remember featurecache.Cache

	// Format1 draws the splits of run folders of format 1, which kept only copies and groups
	// together, and like them fits no value range and no background. Such a run, and each of its folds,
	// needs it to be resumed.
	Format1 bool

	divideScenes bool // in the splits: for Format1, or for data.divide_scenes
}

// Dataset is a listing whose images have been decoded, audited and split.
type Dataset struct {
	Classes []string
	Recipe  *preprocessing.Recipe // fitted on the training images

	// The splits are never nil, but may be empty.
	Train, Validation, Test *Split
	Folds                   Folds

	Skipped  []Skipped // files that could not be decoded
	Warnings []string  // the audit in a few plain lines
	Audit    *Audit

	labels  task.Labels
	seed    int64
	threads int
	share   Share
	inUse   sync.RWMutex // held for reading while the cache is
	closed  bool
	cache   *cache

	findings *featurecache.Bucket // of earlier runs

	signatures   []byte
	keepsReading bool // for Format1: images are signed as the recipe reads them, and not surveyed
}

// Labels returns what the items' labels mean.
func (d *Dataset) Labels() task.Labels { return d.labels }

// Skipped is a file that is not used, and why.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Item is one image of a split.
type Item struct {
	Path        string
	Label       task.Label
	Fingerprint Fingerprint
	// Scene counts from 1, and is the same in every split and fold. Frames of one scene, copies of
	// one photo and the images of one group share it.
	Scene int
}

// Fingerprint identifies a file's content: the first half of its SHA-256. As text it is hexadecimal.
type Fingerprint [16]byte

func fingerprintOf(file []byte) Fingerprint {
	sum := sha256.Sum256(file)
	return Fingerprint(sum[:])
}

func (f Fingerprint) String() string { return hex.EncodeToString(f[:]) }

// MarshalText implements encoding.TextMarshaler.
func (f Fingerprint) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(f) {
		return fmt.Errorf("a fingerprint is %d hexadecimal digits, got %.80q", 2*len(f), text)
	}
	*f = Fingerprint(decoded)
	return nil
}

// Split is the training, validation or test images, in the listing's order.
type Split struct {
	Name  string // train, validation, and test or fold
	Items []Item
	// Optimistic says why a score on this held-out split is too high, or is "".
	Optimistic string

	dataset *Dataset
	numbers []int // each item's number in the cache
}

// Select returns a split of the items at the indices, in that order.
func (s *Split) Select(indices []int) *Split {
	selected := &Split{Name: s.Name, dataset: s.dataset}
	for _, index := range indices {
		selected.Items, selected.numbers = append(selected.Items, s.Items[index]), append(selected.numbers, s.numbers[index])
	}
	return selected
}

// Labels returns what the items' labels mean.
func (s *Split) Labels() task.Labels { return s.dataset.labels }

// Counts returns the number of images of each class.
func (s *Split) Counts() []int {
	counts := make([]int, len(s.dataset.Classes))
	labels := s.dataset.Labels()
	for _, item := range s.Items {
		for _, class := range labels.ClassesOf(item.Label) {
			counts[class]++
		}
	}
	return counts
}

// photo is a listed image that could be decoded.
type photo struct {
	entry
	number      int // in the listing and in the cache
	fingerprint Fingerprint
	info        preprocessing.Info
	signature   signature
	survey      samples.Survey
	scene       int  // as in [Item]
	decoded     bool // by this process
	known       bool // an earlier run trained on it, or on a copy
	leftOut     reason
}

// Open decodes each listed image once, skips those that fail, finds duplicates and scenes, draws the
// splits and fits the recipe on the training images. The caller must close the data set.
func Open(ctx context.Context, listing *Listing, recipe *preprocessing.Recipe, options Options) (*Dataset, error) {
	d := &Dataset{Classes: listing.Classes, labels: listing.Labels(), Recipe: recipe, Skipped: append([]Skipped{}, listing.missing...), seed: options.Seed, threads: options.Threads,
		share: *cmp.Or(options.Share, &alone)}
	if d.threads <= 0 {
		d.threads = runtime.GOMAXPROCS(0)
	}
	if budget := cmp.Or(options.MemoryBudget, int64(listing.cacheMB)<<20); budget >= 0 {
		var err error
		if d.cache, err = newCache(listing.Len(), d.imageSize(), budget, d.share); err != nil {
			return nil, err
		}
	}
	if err := d.load(ctx, listing, options); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	memory.Release() // TensorFlow, which is about to need it, cannot reuse Go's garbage
	return d, nil
}

func (d *Dataset) load(ctx context.Context, listing *Listing, options Options) error {
	if d.keepsReading = options.Format1; options.Remember.Limit > 0 && !d.keepsReading {
		d.findings = findingsBucket(options.Remember)
	}
	photos, err := d.decodeAll(ctx, listing.entries, options.Progress)
	if err != nil {
		return err
	}
	d.remember(photos)
	if len(photos) == 0 {
		return fmt.Errorf("none of the %d images can be used: %s: %s", listing.Len(), d.Skipped[0].Path, d.Skipped[0].Reason)
	}
	related, err := relate(ctx, photos, d.threads, options)
	if err != nil {
		return err
	}
	if !listing.forModel {
		options.divideScenes = options.Format1 || listing.divideScenes
		if err := drawSplits(photos, related, listing, options); err != nil {
			return err
		}
		if err := d.fitReading(photos); err != nil {
			return err
		}
		d.signatures = encodeSignatures(photos)
		if options.Folds > 0 {
			d.Folds = drawTrainingFolds(photos, related, d.labels, options)
		}
	}
	var splits [splitCount]*Split
	for id := range splitCount {
		splits[id] = &Split{Name: id.String(), dataset: d}
	}
	for i := range photos {
		if p := &photos[i]; p.leftOut == "" {
			split := splits[p.split]
			split.Items, split.numbers = append(split.Items, Item{p.path, p.label, p.fingerprint, p.scene}), append(split.numbers, p.number)
		}
	}
	d.Train, d.Validation, d.Test = splits[train], splits[validation], splits[test]
	if listing.folding.fold > 0 {
		d.Test.Name = foldName
	}
	for _, id := range []splitID{validation, test} {
		drawn := listing.shares[id] > 0 || splits[id].Name == foldName
		splits[id].Optimistic = whyOptimistic(photos, id, splits[id].Name, drawn && !options.divideScenes)
	}
	d.audit(listing, photos, related)
	if len(related.lost) > 0 {
		d.Warnings = append(d.Warnings, lostWarning(related.lost))
	}
	if d.Recipe.NeedsFit() {
		return d.fitRecipe(ctx)
	}
	return nil
}

// fitRecipe has each rank measure its own training images.
func (d *Dataset) fitRecipe(ctx context.Context) error {
	own, err := d.Recipe.Measure(func(yield func(*preprocessing.Pixels, error) bool) {
		var r reader
		for i, number := range d.Train.numbers {
			if d.share.owner(number) != d.share.Rank {
				continue
			}
			if pixels, err := r.prepared(d.Train, i); !yield(pixels, cmp.Or(ctx.Err(), err)) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	all, err := d.share.Exchange(Findings{Statistics: own})
	if err != nil {
		return err
	}
	var parts []preprocessing.Statistics
	for _, findings := range all {
		parts = append(parts, findings.Statistics)
	}
	d.Recipe, err = d.Recipe.FitTo(parts...)
	return err
}

// decodeAll fills the cache and the list of skipped files, and returns the other images.
func (d *Dataset) decodeAll(ctx context.Context, entries []entry, progress func(done, total int)) ([]photo, error) {
	photos, failures := make([]photo, len(entries)), make([]error, len(entries))
	for i, entry := range entries {
		photos[i].entry, photos[i].number = entry, i
	}
	// With little else alive, Go would collect after every few images, and hand back to the system
	// the pages that the next ones need. These bytes are never touched, so they take no memory.
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	var reporting sync.Mutex
	done, own := 0, d.share.owned(len(entries))
	err := parallel(ctx, make([]reader, d.threads), own, func(r *reader, nth int) error {
		i := d.share.Rank + nth*d.share.Ranks
		failures[i] = d.decode(r, &photos[i])
		if withPath, ok := errors.AsType[*fs.PathError](failures[i]); ok {
			failures[i] = withPath.Err
		}
		if progress != nil {
			reporting.Lock()
			defer reporting.Unlock()
			done++
			progress(done, own)
		}
		return nil
	})
	if err == nil {
		err = d.share.completePhotos(photos, failures)
	}
	decoded := photos[:0]
	for i, failure := range failures {
		if failure == nil {
			decoded = append(decoded, photos[i])
		} else {
			d.Skipped = append(d.Skipped, Skipped{entries[i].path, failure.Error()})
		}
	}
	return decoded, err
}

func (d *Dataset) decode(r *reader, p *photo) error {
	if err := files.ReadInto(&r.file, p.path); err != nil {
		return err
	}
	if p.fingerprint = fingerprintOf(r.file.Bytes()); d.recall(p) {
		return nil
	}
	p.decoded = true
	return d.look(r, p)
}

// imageSize returns the number of values in a prepared image.
func (d *Dataset) imageSize() int {
	shape := d.Recipe.Shape()
	return shape[0] * shape[1] * shape[2]
}

// Close frees the cache, once no batch is being prepared. The splits' items stay readable.
func (d *Dataset) Close() error {
	d.inUse.Lock()
	defer d.inUse.Unlock()
	err := d.cache.close()
	d.cache, d.closed = nil, true
	return err
}
