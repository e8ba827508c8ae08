package builder

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// dinov2Layout gives a library's name for each of DINOv2's layers, for each part of its attention and
// embeddings, and for "block", which comes before a block's number. The names are PyTorch's modules,
// or whole tensors for what has one weight.
type dinov2Layout map[string]string

var transformersLayout = dinov2Layout{
	"patch_embedding": "embeddings.patch_embeddings.projection", "final_norm": "layernorm", "predictions": "classifier",
	"class token": "embeddings.cls_token", "registers": "embeddings.register_tokens", "positions": "embeddings.position_embeddings",
	"block": "encoder.layer", "norm1": "norm1", "norm2": "norm2", "dense1": "mlp.fc1", "dense2": "mlp.fc2",
	"scale1": "layer_scale1.lambda1", "scale2": "layer_scale2.lambda1", "attention_output": "attention.output.dense",
	"query": "attention.attention.query", "key": "attention.attention.key", "value": "attention.attention.value",
}

var timmLayout = dinov2Layout{
	"patch_embedding": "patch_embed.proj", "final_norm": "norm", "predictions": "head",
	"class token": "cls_token", "registers": "reg_token", "positions": "pos_embed",
	"block": "blocks", "norm1": "norm1", "norm2": "norm2", "dense1": "mlp.fc1", "dense2": "mlp.fc2",
	"scale1": "ls1.gamma", "scale2": "ls2.gamma", "attention_output": "attn.proj",
	"query": "attn.qkv", "key": "attn.qkv", "value": "attn.qkv",
}

var partOfBlock = regexp.MustCompile(`^block(\d+)_(.+)$`)

// tensor returns the name of the tensor that holds a weight.
func (l dinov2Layout) tensor(node *layers.Node, weight *layers.Weight) string {
	prefix, part, name := "", node.Name, weight.Name
	if parts := partOfBlock.FindStringSubmatch(node.Name); parts != nil {
		number, _ := strconv.Atoi(parts[1])
		prefix, part = fmt.Sprintf("%s.%d.", l["block"], number-1), parts[2]
	}
	if projection, own, isAttention := strings.Cut(name, "/"); isAttention {
		part, name = projection, own
	}
	if len(node.Weights) == 1 {
		return prefix + l[part]
	}
	return prefix + l[part] + "." + torchNames[name]
}

// readTensors gives the base its weights, and refuses a file that holds others.
func (c dinov2Card) readTensors(file *safetensors, base *layers.Model) error {
	layout := transformersLayout
	if c.timm {
		layout = timmLayout
	}
	for _, name := range file.unread() { // Transformers' classifiers hold the base under its model_type
		if modelType, own, _ := strings.Cut(name, "."); strings.HasPrefix(modelType, "dinov2") {
			file.entries[own] = file.entries[name]
			delete(file.entries, name)
		}
	}
	for _, node := range base.Nodes {
		var err error
		switch {
		case node.Name == "embeddings":
			err = c.readEmbeddings(file, layout, node, base.Node("patch_embedding").Shape)
		case node.Class == "MultiHeadAttention":
			err = c.readAttention(file, layout, node)
		default:
			for i := 0; i < len(node.Weights) && err == nil; i++ {
				err = readTorchWeight(file, layout.tensor(node, node.Weights[i]), node.Weights[i])
			}
		}
		if err != nil {
			return err
		}
	}
	for _, name := range file.unread() {
		if !strings.HasSuffix(name, "mask_token") && !strings.HasPrefix(name, layout["predictions"]+".") {
			return fmt.Errorf("%s has no place for the tensor %s", base.Name, name)
		}
	}
	return nil
}

// readAttention reads each projection as a Dense layer. timm joins those of query, key and value in one.
func (c dinov2Card) readAttention(file *safetensors, layout dinov2Layout, node *layers.Node) error {
	sharing := map[string][]*layers.Weight{}
	for _, weight := range node.Weights {
		name := layout.tensor(node, weight)
		sharing[name] = append(sharing[name], weight)
	}
	for _, first := range node.Weights {
		name, width := layout.tensor(node, first), c.size.Width
		weights := sharing[name]
		if first != weights[0] {
			continue
		}
		joined := &layers.Weight{Shape: layers.Shape{len(weights) * width}}
		if strings.HasSuffix(first.Name, "kernel") {
			joined.Shape = layers.Shape{width, len(weights) * width}
		}
		if err := readTorchWeight(file, name, joined); err != nil {
			return err
		}
		for i, weight := range weights {
			weight.Values = make([]float32, 0, weight.Shape.Size())
			for row := range slices.Chunk(joined.Values, len(weights)*width) {
				weight.Values = append(weight.Values, row[i*width:][:width]...)
			}
		}
	}
	return nil
}

// readEmbeddings makes the layer's bias of the class token, the registers, and the position embeddings
// for a grid of patches.
func (c dinov2Card) readEmbeddings(file *safetensors, layout dinov2Layout, node *layers.Node, grid layers.Shape) (err error) {
	width, registers := c.size.Width, c.size.Registers
	tokens := func(part string, fits func(count int) bool) []float32 {
		if err != nil {
			return nil
		}
		values, shape, failure := file.read(layout[part])
		if err = failure; err == nil && (len(shape) != 3 || shape[0] != 1 || shape[2] != width || !fits(shape[1])) {
			err = fmt.Errorf("tensor %s must hold the %s for the sizes %+v, got shape %v", layout[part], part, c.size, shape)
		}
		return values
	}
	side, ofClass := 0, 1 // ofClass counts the position embeddings before those of the patches
	if c.timm && registers > 0 {
		ofClass = 0
	}
	leading := tokens("class token", func(count int) bool { return count == 1 })
	if registers > 0 {
		leading = append(leading, tokens("registers", func(count int) bool { return count == registers })...)
	}
	positions := tokens("positions", func(count int) bool {
		side = int(math.Sqrt(float64(count)))
		return count > ofClass && (count-ofClass == side*side)
	})
	if err != nil {
		return err
	}
	for i, value := range positions[:ofClass*width] {
		leading[i] += value
	}
	patches := resizeGrid(positions[ofClass*width:], side, grid[0], grid[1], c.timm || registers > 0)
	node.Weights[0].Values, node.Weights[1].Values = slices.Repeat([]float32{1}, width), append(leading, patches...)
	return nil
}
