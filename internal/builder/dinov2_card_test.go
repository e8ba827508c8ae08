package builder

import "testing"

func FuzzDINOv2Card(f *testing.F) {
	f.Add([]byte(`{"model_type": "dinov2_with_registers", "hidden_size": 12, "mlp_ratio": 2.5, "num_register_tokens": 1}`),
		[]byte(`{"size": {"shortest_edge": 56}, "crop_size": {"height": 28, "width": 28}, "image_mean": [0, 0, 0], "image_std": [1, 1, 1]}`))
	f.Add([]byte(`{"architecture": "vit_large_patch14_reg4_dinov2", "model_args": {"num_heads": 8}}`), []byte(`{}`))
	f.Fuzz(func(t *testing.T, config, processor []byte) {
		card, err := parseDINOv2Card(config)
		if err != nil {
			return
		}
		if s := card.size; s.Patch < 1 || s.Hidden < 1 || s.Registers < 0 || s.Width%s.Heads != 0 {
			t.Errorf("accepted the sizes %+v", s)
		}
		if card.readProcessor(processor) == nil && !(card.preprocess().CropFraction <= 1) {
			t.Errorf("accepted the preprocessing %+v", card.Training)
		}
	})
}
