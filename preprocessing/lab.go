package preprocessing

import "math"

// xyzToRGB takes CIE XYZ, relative to the white D50, to linear sRGB.
var xyzToRGB = [3][3]float64{
	{3.1338561 * 0.96422, -1.6168667, -0.4906146 * 0.82521},
	{-0.9787684 * 0.96422, 1.9161415, 0.0334540 * 0.82521},
	{0.0719453 * 0.96422, -0.2289914, 1.4052427 * 0.82521},
}

// labToRGB converts the three bytes of a CIELAB pixel, of which a and b are signed, to levels of sRGB.
func labToRGB(rgb, lab []float32) {
	lightness := (float64(lab[0])*100/255 + 16) / 116
	xyz := [3]float64{lightness + float64(int8(uint8(lab[1])))/500, lightness, lightness - float64(int8(uint8(lab[2])))/200}
	for i, root := range xyz {
		if xyz[i] = root * root * root; root < 6.0/29 {
			xyz[i] = (root - 4.0/29) * 108 / 841
		}
	}
	for c, weights := range xyzToRGB {
		linear := min(max(weights[0]*xyz[0]+weights[1]*xyz[1]+weights[2]*xyz[2], 0), 1)
		encoded := 12.92 * linear
		if linear > 0.0031308 {
			encoded = 1.055*math.Pow(linear, 1/2.4) - 0.055
		}
		rgb[c] = float32(math.Round(255 * encoded))
	}
}
