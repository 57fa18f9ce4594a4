package merge

// Watcher is an Input that is told how large the output is after each batch. An error from Watch ends the Write.
type Watcher interface {
	Watch(Written) error
}

// Written describes all the output so far. Its size is known only within bounds, because some is not compressed yet.
type Written struct {
	Rows            int64
	AtLeast, AtMost int64
	// Measure estimates the real size, at the cost of compressing the pending pages.
	Measure func() (int64, error)
}

// report tells the input, if it is a Watcher, what has been written.
func (c *fileSplitter) report() error {
	watcher, watches := c.input.(Watcher)
	if !watches {
		return nil
	}
	return watcher.Watch(Written{
		Rows:    c.finishedRows + c.rows,
		AtLeast: c.finishedBytes + c.writer.SizeAtLeast(),
		AtMost:  c.finishedBytes + c.writer.SizeAtMost(),
		Measure: func() (int64, error) {
			size, err := c.writer.Measure()
			return c.finishedBytes + size, err
		},
	})
}
