package dataset

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
)

// layoutWaves is how many cosines along each axis describe an image's layout.
const layoutWaves = 6

// cosines is the start of the discrete cosine transform's basis.
var cosines = func() (basis [layoutWaves][signatureSide]float32) {
	for wave := range basis {
		for at := range basis[wave] {
			basis[wave][at] = float32(math.Cos(math.Pi * float64(wave) * (float64(at) + 0.5) / signatureSide))
		}
	}
	return basis
}()

// layoutWeights drop the mean, and partly make up for the weakness of the shorter waves in photos.
var layoutWeights = func() (weights [layoutWaves][layoutWaves]float32) {
	for v := range weights {
		for u := range weights[v] {
			if weights[v][u] = float32(math.Pow(math.Hypot(float64(u), float64(v)), 0.7)); u*v == 0 {
				weights[v][u] /= math.Sqrt2
			}
		}
	}
	return weights
}()

// layout hashes where an image is light and dark. It reads long waves, which shake hardly moves, of
// the cells' ranks, which exposure does not change and a small object changes little.
func (s *signature) layout() hash {
	var ranks [256]float32
	for _, level := range &s.gray {
		ranks[level]++
	}
	below := float32(0)
	for level, count := range &ranks {
		ranks[level], below = below+count/2, below+count
	}
	// Even waves are symmetric and odd ones antisymmetric, so each row is folded first.
	const half = signatureSide / 2
	var rows [layoutWaves][signatureSide]float32
	for y := range signatureSide {
		var folded [2][half]float32
		for x := range half {
			left, right := ranks[s.gray[y*signatureSide+x]], ranks[s.gray[(y+1)*signatureSide-1-x]]
			folded[0][x], folded[1][x] = left+right, left-right
		}
		for u := range rows {
			rows[u][y] = dot8(folded[u%2][:], cosines[u][:])
		}
	}
	var vector [signatureCells]float32
	for v := range layoutWaves {
		for u := range rows {
			value := layoutWeights[v][u] * (dot8(rows[u][:], cosines[v][:]) + dot8(rows[u][half:], cosines[v][half:]))
			for at := v*layoutWaves + u; at < len(vector); at += 64 { // four copies give four sets of projections
				vector[at] = value
			}
		}
	}
	return hashOf(&vector)
}

func dot8(a, b []float32) float32 {
	_, _ = a[7], b[7]
	return (a[0]*b[0] + a[1]*b[1]) + (a[2]*b[2] + a[3]*b[3]) + ((a[4]*b[4] + a[5]*b[5]) + (a[6]*b[6] + a[7]*b[7]))
}

// point is an image in the search for neighbours.
type point struct {
	layout   hash
	photo    int32
	scene    int32 // as far as it is known
	plain    bool  // it shows an object on a plain ground
	unlisted bool
}

func (p *point) needsComparing(q *point) bool {
	return p.scene != q.scene && (!p.unlisted || !q.unlisted)
}

// pair is two points, a before b, and how unlike they are.
type pair struct {
	a, b     int32
	distance int32
}

func comparePairs(p, q pair) int {
	if p.distance != q.distance {
		return int(p.distance - q.distance)
	}
	return int(cmp.Or(p.a-q.a, p.b-q.b))
}

const (
	nearestKept  = 8  // neighbours of each point
	laterReach   = 24 // bits farther, after the first round
	searchOrders = 16 // each by other bits of the hash
	searchWindow = 16 // points that follow one in an order and are compared with it
)

// farthestNeighbour returns the distance, in bits, beyond which neighbours are not worth keeping. The
// more points there are, the nearer are those that are near by chance.
func farthestNeighbour(points int) int { return min(112, max(56, 184-8*bits.Len(uint(points)))) }

// nearest holds a point's nearest neighbours, each as its distance above its position, the nearest first.
type nearest [nearestKept]uint64

func (n *nearest) offer(neighbour uint64) {
	if neighbour >= n[nearestKept-1] || slices.Contains(n[:], neighbour) {
		return
	}
	at := nearestKept - 1
	for ; at > 0 && n[at-1] > neighbour; at-- {
		n[at] = n[at-1]
	}
	n[at] = neighbour
}

// nearPairs pairs each point with its nearest few of other scenes, and returns the nearest pairs
// first, but those on a plain ground last, as the nearest look-alikes are among them.
// Sorting by some bits of the hash often puts near points side by side, so many such orders
// find most of them in n log n time. Each round sorts by other bits.
func nearPairs(ctx context.Context, points []point, round, threads int) ([]pair, error) {
	farthest := farthestNeighbour(len(points)) + min(round, 1)*laterReach
	none := uint64(farthest+1) << 32
	type searcher struct {
		found  []nearest
		order  []uint64
		sorted []point
	}
	searchers := make([]searcher, min(threads, 4))
	for i := range searchers {
		searchers[i].found = slices.Repeat([]nearest{nearest(slices.Repeat([]uint64{none}, nearestKept))}, len(points))
	}
	err := parallel(ctx, searchers, searchOrders, func(s *searcher, nth int) error {
		s.order, s.sorted = resized(s.order, len(points)), resized(s.sorted, len(points))
		for i := range points {
			s.order[i] = bits.RotateLeft64(points[i].layout[nth%4], nth/4*16+round*5)<<32 | uint64(i)
		}
		slices.Sort(s.order)
		for at, key := range s.order {
			s.sorted[at] = points[uint32(key)]
		}
		for at := range s.sorted {
			p, following := &s.sorted[at], s.sorted[at+1:min(at+1+searchWindow, len(points))]
			for step := range following {
				if distance := p.layout.distance(&following[step].layout); distance <= farthest && p.needsComparing(&following[step]) {
					a, b := uint32(s.order[at]), uint32(s.order[at+1+step])
					s.found[a].offer(uint64(distance)<<32 | uint64(b))
					s.found[b].offer(uint64(distance)<<32 | uint64(a))
				}
			}
		}
		return nil
	})
	var pairs []pair
	for a := range int32(len(points)) {
		found := &searchers[0].found[a]
		for _, other := range searchers[1:] {
			for _, neighbour := range other.found[a] {
				found.offer(neighbour)
			}
		}
		for _, neighbour := range found {
			if b := int32(neighbour); neighbour != none {
				p := pair{min(a, b), max(a, b), int32(neighbour >> 32)}
				if points[a].plain && points[b].plain {
					p.distance += signatureCells
				}
				pairs = append(pairs, p)
			}
		}
	}
	slices.SortFunc(pairs, comparePairs)
	return slices.Compact(pairs), err
}
