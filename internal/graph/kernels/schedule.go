package kernels

import (
	"cmp"
	"slices"
)

// crew is the threads that run steps on some images: the whole team, or one worker alone.
type crew struct {
	team            *Team
	alone           *worker
	threads, images int
	// batch is the images of the whole run. Only that may choose a method, as the parts depend on the threads.
	batch int
}

func (c crew) memory() *arena {
	if c.alone != nil {
		return &c.alone.arena
	}
	return &c.team.shared
}

func (c crew) run(j job) {
	if c.alone != nil || j.tasks == 1 {
		j.alone(cmp.Or(c.alone, c.team.workers[0]))
	} else {
		c.team.run(j)
	}
}

// schedule returns all steps as one. Up to the first heavy step each thread takes an image from end to end,
// so its values stay in that thread's cache and no thread waits. From there on, the threads share each step.
func (p *Program) schedule() *step {
	steps := p.steps
	first := slices.IndexFunc(steps, func(s *step) bool { return s.heavy })
	if first < 0 {
		return p.eachImage(p.sequence(steps, p.outputs))
	}
	if first > 0 {
		needed := slices.Clone(p.outputs)
		for _, s := range steps[first:] {
			needed = append(needed, s.inputs...)
		}
		steps = append([]*step{p.eachImage(p.sequence(steps[:first], needed))}, steps[first:]...)
	}
	return p.inParts(p.sequence(steps, p.outputs))
}

// runOn runs a step on some of a crew's images.
func (p *Program) runOn(s *step, c crew, values tensors, from, to int) {
	some := make(tensors, len(values))
	for _, x := range slices.Concat(s.inputs, s.outputs) {
		some[x] = values[x][from*p.sizes[x] : to*p.sizes[x]]
	}
	c.images = to - from
	s.run(c, some)
}

// eachImage gives each thread whole images. They share the steps of those that are left over.
func (p *Program) eachImage(s *step) *step {
	return &step{inputs: s.inputs, outputs: s.outputs, run: func(c crew, values tensors) {
		even := c.images - c.images%c.threads
		c.team.run(job{even, func(w *worker, image int) {
			p.runOn(s, crew{team: c.team, alone: w, threads: 1, batch: c.batch}, values, image, image+1)
		}})
		if even < c.images {
			p.runOn(s, c, values, even, c.images)
		}
	}}
}

// inParts bounds the images that are in progress, and so the memory.
func (p *Program) inParts(s *step) *step {
	return &step{run: func(c crew, values tensors) {
		most := roundUp(16, c.threads)
		for from := 0; from < c.images; from += most {
			p.runOn(s, c, values, from, min(c.images, from+most))
		}
	}}
}

// sequence returns a step that runs others in order. It keeps those of their results that are not needed
// outside in scratch memory, where one takes the place of another that no later step reads.
func (p *Program) sequence(steps []*step, needed []Tensor) *step {
	type place struct {
		tensor           Tensor
		start, end, dies int
	}
	whole, lastUse := &step{}, map[Tensor]int{}
	for i, s := range steps {
		for _, x := range s.inputs {
			if _, known := lastUse[x]; !known {
				whole.inputs = append(whole.inputs, x)
			}
			lastUse[x] = i
		}
		for _, y := range s.outputs {
			lastUse[y] = i
		}
	}
	var places, live []place // live is in the order of memory
	size := 0
	for i, s := range steps {
		live = slices.DeleteFunc(live, func(taken place) bool { return taken.dies < i })
		for _, y := range s.outputs {
			if slices.Contains(needed, y) {
				whole.outputs = append(whole.outputs, y)
				continue
			}
			start, length, next := 0, roundUp(p.sizes[y], line), 0
			for ; next < len(live) && live[next].start < start+length; next++ {
				start = live[next].end
			}
			live = slices.Insert(live, next, place{y, start, start + length, lastUse[y]})
			places, size = append(places, live[next]), max(size, start+length)
		}
	}
	whole.run = func(c crew, values tensors) {
		memory := c.memory()
		defer func(mark int) { memory.used = mark }(memory.used)
		scratch := memory.take(size * c.images)
		for _, at := range places {
			values[at.tensor] = scratch[at.start*c.images:][:p.sizes[at.tensor]*c.images]
		}
		for _, s := range steps {
			mark := memory.used
			s.run(c, values)
			memory.used = mark
		}
	}
	return whole
}
