// Package progress lets long work report how far it is, without knowing how that is shown.
package progress

// Display starts showing a piece of work. The caller may advance the work from any goroutine, and must finish it.
type Display func(label string, total int64) (advance func(int64), finish func())

// Start calls the display. A nil display shows nothing.
func (d Display) Start(label string, total int64) (advance func(int64), finish func()) {
	if d == nil {
		return func(int64) {}, func() {}
	}
	return d(label, total)
}
