package preprocessing

// lumaWeights are the shares of red, green and blue in a gray level, out of 1<<16.
type lumaWeights [3]int32

// The two libraries round BT.601's weights differently.
var (
	pillowLuma = lumaWeights{19595, 38470, 7471}
	openCVLuma = lumaWeights{19596, 38468, 7472}
)

func toLumaPlain(luma, rgb []uint8, weights *lumaWeights) {
	for i := range luma {
		pixel := rgb[3*i : 3*i+3]
		luma[i] = uint8((weights[0]*int32(pixel[0]) + weights[1]*int32(pixel[1]) + weights[2]*int32(pixel[2]) + 1<<15) >> 16)
	}
}

// OpenCV's factors between RGB and YCrCb, out of 1<<chromaBits.
const (
	chromaBits             = 14
	redToCr, blueToCb      = 11682, 9241
	crToRed, cbToBlue      = 22987, 29049
	crToGreen, cbToGreen   = -11698, -5636
	leastChroma, topChroma = -128, 127
)

// relightPlain replaces the Y of each pixel, before, by after, and keeps its 8-bit Cr and Cb.
func relightPlain(rgb, before, after []uint8) {
	descale := func(value int32) int32 { return (value + 1<<(chromaBits-1)) >> chromaBits }
	for i := range before {
		pixel, old, y := rgb[3*i:3*i+3], int32(before[i]), int32(after[i])
		cr := min(max(descale((int32(pixel[0])-old)*redToCr), leastChroma), topChroma)
		cb := min(max(descale((int32(pixel[2])-old)*blueToCb), leastChroma), topChroma)
		pixel[0] = toLevel(y + descale(cr*crToRed))
		pixel[1] = toLevel(y + descale(cr*crToGreen+cb*cbToGreen))
		pixel[2] = toLevel(y + descale(cb*cbToBlue))
	}
}

// toneMode says what a filter of gray levels does to a colour image.
type toneMode struct {
	Mode string `yaml:"mode" choices:"luma per_channel"` // "": luma
}

// onTones runs a filter that treats each channel by itself on p, or on the Y of p's YCrCb.
func (m toneMode) onTones(p *Pixels, eachChannel func(p *Pixels)) {
	if p.Channels == 1 || m.Mode == "per_channel" {
		eachChannel(p)
		return
	}
	before, after := borrowPixels(p.Height, p.Width, 1), borrowPixels(p.Height, p.Width, 1)
	defer scratchPixels.Put(before)
	defer scratchPixels.Put(after)
	toLuma(before.Data, p.Data, &openCVLuma)
	copy(after.Data, before.Data)
	eachChannel(after)
	relight(p.Data, before.Data, after.Data)
}
