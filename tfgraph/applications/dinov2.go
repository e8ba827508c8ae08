package applications

import (
	"cmp"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// DINOv2 returns that base, for [layers.Specs].
func DINOv2(arguments Arguments) layers.Layer { return layers.Base("DINOv2", arguments) }

// Transformer holds the sizes of a vision transformer. Its tokens are the class token, the registers,
// and then the patches row by row.
type Transformer struct {
	Patch, Width, Depth, Heads, Registers int
	Hidden                                int     // the units of each block's first Dense layer
	Epsilon                               float64 // of its LayerNormalization
}

var dinov2Small = Transformer{Patch: 14, Width: 384, Depth: 12, Heads: 6, Hidden: 1536, Epsilon: 1e-6}

func init() {
	architectures["DINOv2"] = Architecture{
		build: dinov2, Pool: poolTokens, Positional: usualPositional,
		InputSize: 224, PreprocessInput: "torch", HubWeights: "hf:facebook/dinov2-small",
	}
}

// dinov2 has no layer for the class token, the registers or the position embeddings. They are the bias
// of the layer embeddings, which gets zeros in place of the tokens that are not patches.
func dinov2(b *builder, options Options) {
	size, image := cmp.Or(options.Transformer, dinov2Small), b.last().Shape
	if image[0]%size.Patch != 0 || image[1]%size.Patch != 0 {
		nearest := func(side int) int { return max(1, (side+size.Patch/2)/size.Patch) * size.Patch }
		b.err = config.Spec{}.Errorf("its sides must be multiples of %d; use preprocess.target_size: [%d, %d]", size.Patch, nearest(image[0]), nearest(image[1]))
		return
	}
	scale := func(biasAxes string) config.Args {
		return config.Args{"equation": "abc,c->abc", "output_shape": []int(b.last().Shape), "kernel_initializer": "Ones",
			"bias_axes": biasAxes, "bias_initializer": config.Named("TruncatedNormal", config.Args{"stddev": 0.02})}
	}
	norm := config.Args{"epsilon": size.Epsilon}
	b.add("Conv2D", "patch_embedding", convolution(size.Width, size.Patch, size.Patch, "valid", true))
	b.add("Reshape", "patch_sequence", config.Args{"target_shape": []int{-1, size.Width}})
	b.add("ZeroPadding1D", "patch_padding", config.Args{"padding": []int{1 + size.Registers, 0}})
	b.add("EinsumDense", "embeddings", scale("bc"))
	for depth := range size.Depth {
		block, x := fmt.Sprint("block", depth+1), b.last()
		b.add("LayerNormalization", block+"_norm1", norm)
		b.add("MultiHeadAttention", block+"_attention", config.Args{"num_heads": size.Heads, "key_dim": size.Width / size.Heads})
		x = b.add("Add", block+"_add", nil, x, b.add("EinsumDense", block+"_scale1", scale("")))
		b.add("LayerNormalization", block+"_norm2", norm)
		b.add("Dense", block+"_dense1", config.Args{"units": size.Hidden, "activation": "gelu"})
		b.add("Dense", block+"_dense2", config.Args{"units": size.Width})
		b.add("Add", block, nil, x, b.add("EinsumDense", block+"_scale2", scale("")))
	}
	tokens := b.add("LayerNormalization", "final_norm", norm)
	if options.Classes == 0 {
		return
	}
	pool := func(pooling string) *layers.Node {
		x := tokens
		for _, spec := range poolTokens(pooling, tokens.Shape, options) {
			x = b.add(spec.Name, "", spec.Args, x)
		}
		return x
	}
	if classToken := pool("token"); !options.Timm { // Hugging Face's top also reads the mean of the patches
		b.add("Concatenate", "top_features", nil, classToken, pool("avg"))
	}
	b.add("Dense", "predictions", options.classifier())
}

// poolTokens is [Architecture.Pool] for a transformer: token keeps the class token, and avg and max pool the patches.
func poolTokens(pooling string, tokens layers.Shape, options Options) []config.Spec {
	keep := func(from, toEnd int, name string) config.Spec {
		return config.Named("Cropping1D", config.Args{"cropping": []int{from, toEnd}, "name": name})
	}
	if pooling == "token" {
		return []config.Spec{keep(0, tokens[0]-1, "first_token"), config.Named("Flatten", config.Args{"name": "token_pool"})}
	}
	class := map[string]string{"avg": "GlobalAveragePooling1D", "max": "GlobalMaxPooling1D"}[pooling]
	return []config.Spec{keep(1+options.Transformer.Registers, 0, "patch_tokens"), config.Named(class, config.Args{"name": pooling + "_pool"})}
}
