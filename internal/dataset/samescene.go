package dataset

import "slices"

// fineSide is the side of the grid that decides whether two images show one scene. Images smaller than
// that are compared on a grid of half the side.
const fineSide = 64

// hasPlainGround reports whether most of the outermost cells are of about one level, as around a digit.
func (s *signature) hasPlainGround() bool { return s.hasEvenBorder(48, 0.6) }

// mayBeGlyph reports whether the border is as that of a digit which fills the image's height.
func (s *signature) mayBeGlyph() bool { return s.hasEvenBorder(28, 0.2) }

// isBlocky reports whether the cells are equal in fours, as in an enlarged image of half as many.
func (s *signature) isBlocky() bool {
	var steps [2]int // inside the blocks, and between them
	for i := range signatureSide {
		for j := range signatureSide - 1 {
			steps[j%2] += abs(int(s.gray[i*signatureSide+j])-int(s.gray[i*signatureSide+j+1])) + abs(int(s.gray[j*signatureSide+i])-int(s.gray[(j+1)*signatureSide+i]))
		}
	}
	return 4*steps[0] < steps[1]
}

// hasEvenBorder reports whether so many of the 60 outermost cells lie within a share of the contrast.
func (s *signature) hasEvenBorder(cells int, share float32) bool {
	const last = signatureSide - 1
	var border [4 * last]uint8
	for i := range last {
		copy(border[4*i:], []uint8{s.gray[i], s.gray[i*signatureSide+last], s.gray[signatureCells-1-i], s.gray[(last-i)*signatureSide]})
	}
	slices.Sort(border[:])
	for i, level := range border[cells-1:] {
		if float32(level-border[i]) <= s.contrast*share {
			return true
		}
	}
	return false
}

// coarseMatch is how well two signatures match.
type coarseMatch struct {
	match
	plain  bool // either has a plain ground
	glyphs bool // both may be glyphs
	blocky bool // and either is blocky
	ruled  bool // they are all but equal, and most of their edges are straight lines
}

func matchSignatures(a, b *signature) coarseMatch {
	ofA, ofB := edgesOf(a.gray[:], signatureSide), edgesOf(b.gray[:], signatureSide)
	m := coarseMatch{match: ofA.match(ofB, shift{}, 2), plain: a.hasPlainGround() || b.hasPlainGround(), glyphs: a.mayBeGlyph() && b.mayBeGlyph()}
	m.blocky = m.glyphs && (a.isBlocky() || b.isBlocky())
	m.ruled = m.isCertain() && m.isMostlyLines(ofA.halfWithoutLines(), ofB.halfWithoutLines())
	return m
}

// A coarse match may be possible, and so worth decoding the images again; likely; or certain. The
// X-rays of two people can be likely.
func (m coarseMatch) isPossible() bool {
	return m.correlation >= 0.45 || m.correlation >= 0.3 && m.shift == shift{}
}
func (m coarseMatch) isLikely() bool { return m.correlation >= 0.8 && !m.plain }
func (m coarseMatch) isCertain() bool {
	return m.correlation >= 0.97 && m.detail >= 0.5 && !m.plain && !m.glyphs && !m.ruled
}

// isMostlyLines takes the two images' [edges.halfWithoutLines].
func (m match) isMostlyLines(a, b edges) bool {
	return 4*a.correlate(b, m.shift).detail < 0.55*m.detail
}

// fineEdges are an image's edges on a fine grid.
type fineEdges struct {
	edges
	smoothness float32
}

func fineEdgesOf(gray []float32, side int) fineEdges {
	e := edgesOf(gray, side)
	return fineEdges{e, e.smoothness()}
}

// sameScene tells frames of one scene from images that only look alike. Look-alikes share their large
// forms, so they agree about as well as either does with itself a little shifted, and worse on the fine
// grid than on the coarse one. Frames also share their details.
func sameScene(a, b *fineEdges, coarse coarseMatch) bool {
	scale := (a.side + 2) / signatureSide
	fine := a.match(b.edges, shift{coarse.shift.x * scale, coarse.shift.y * scale}, scale/2)
	return agreeInDetail(a, b, coarse, fine) && !agreeInLinesOnly(a, b, fine)
}

// agreeInLinesOnly finds parts of one design that were cropped alike, such as solar cells.
func agreeInLinesOnly(a, b *fineEdges, fine match) bool {
	restOfA, restOfB := a.halfWithoutLines(), b.halfWithoutLines()
	return fine.isMostlyLines(restOfA, restOfB) && restOfA.medianAgreement(restOfB, fine.shift) < 0.85*fine.correlation
}

func agreeInDetail(a, b *fineEdges, coarse coarseMatch, fine match) bool {
	scale := (a.side + 2) / signatureSide
	smoothness := (a.smoothness + b.smoothness) / 2
	// Glyphs of a few pixels, enlarged, have no details, so only those that are all but equal are frames.
	if blurred := smoothness > 0.35+0.1*float32(scale); coarse.glyphs && (blurred || coarse.blocky) && fine.correlation < 0.985 {
		return false
	}
	byForms := 1.3 * smoothness
	if coarse.plain {
		// An object on a plain ground has only itself to tell by, and a digit has too few cells of detail.
		const margin, least, enough, leastDetail = 0.12, 0.55, 0.92, 450
		return fine.correlation >= min(max(byForms+margin, least), enough) && fine.correlation*fine.detail*float32(a.side*a.side) >= leastDetail
	}
	const leastTogether = 0.95 // of the two correlations
	var margin, enough, loss float32 = 0.08, 0.65, 0.2
	if scale < fineSide/signatureSide { // with fewer details, look-alikes agree more
		margin, enough, loss = 0.17, 0.68, 0.05
	} else if fine.shift == (shift{}) && fine.correlation >= max(0.55, smoothness+0.1) {
		return true // a fixed camera: a large object spoils more of the edges, but the rest are just in place
	}
	enough = max(enough, min(smoothness-0.03, 0.87)) // blurred images have few forms, which may agree by chance
	return fine.correlation >= min(byForms+margin, max(enough, coarse.correlation-loss)) && fine.correlation+coarse.correlation >= leastTogether
}
