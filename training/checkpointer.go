package training

// checkpointer writes one checkpoint at a time, while training goes on.
type checkpointer struct {
	identity identity
	slots    [][]float32 // reused from one checkpoint to the next
	done     chan error  // nil when none is being written
}

func (w *checkpointer) start(write func() error) {
	done := make(chan error, 1)
	w.done = done
	go func() { done <- write() }()
}

// failure returns the error of a write that has ended, without waiting for one that has not.
func (w *checkpointer) failure() error {
	if len(w.done) == 0 {
		return nil
	}
	return w.wait()
}

// wait returns once the arrays of the last checkpoint may be changed, with the error of writing it.
func (w *checkpointer) wait() error {
	if w.done == nil {
		return nil
	}
	err := <-w.done
	w.done = nil
	return err
}
