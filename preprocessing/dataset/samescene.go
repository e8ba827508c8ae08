package dataset

// fineSide is the side of the grid that decides whether two images show one scene. Images smaller than
// that are compared on a grid of half the side.
const fineSide = 64

// matchSignatures gives a first, coarse answer.
func matchSignatures(a, b *signature) match {
	return edgesOf(a.gray[:], signatureSide).match(edgesOf(b.gray[:], signatureSide), shift{}, 2)
}

// A coarse match may be possible, and so worth decoding the images again; likely; or certain. The
// X-rays of two people can be likely.
func (m match) isPossible() bool { return m.correlation >= 0.45 }
func (m match) isLikely() bool   { return m.correlation >= 0.8 && m.surroundings >= plainCoarse }
func (m match) isCertain() bool  { return m.correlation >= 0.97 && m.surroundings >= 0.5 }

// Surroundings that agree less than this, on the coarse grid and the fine one, are a plain ground.
const plainCoarse, plainFine = 0.4, 0.1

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
func sameScene(a, b *fineEdges, coarse match) bool {
	scale := (a.side + 2) / signatureSide
	fine := a.match(b.edges, shift{coarse.shift.x * scale, coarse.shift.y * scale}, scale/2)
	byForms := 1.3 * (a.smoothness + b.smoothness) / 2
	if fine.surroundings < plainFine && coarse.surroundings < plainCoarse {
		// An object on a plain ground has only itself to tell by, and a digit has too few cells of detail.
		const margin, enough, leastDetail = 0.12, 0.92, 500
		return fine.correlation >= min(byForms+margin, enough) && fine.detail*float32(a.side*a.side) >= leastDetail
	}
	const leastTogether = 0.95 // of the two correlations
	var margin, enough, loss float32 = 0.08, 0.65, 0.2
	if scale < fineSide/signatureSide { // with fewer details, look-alikes agree more
		margin, enough, loss = 0.17, 0.68, 0.05
	}
	return fine.correlation >= min(byForms+margin, max(enough, coarse.correlation-loss)) && fine.correlation+coarse.correlation >= leastTogether
}
