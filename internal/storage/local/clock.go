package local

import (
	"syscall"
	"time"
)

// ClockLag is more than zero only on a network file system, whose server dates the files.
func (s *store) ClockLag() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clockLag
}

// systemTime returns the time by which the operating system dates the files of its own disks. Unlike time.Now, it does
// not follow a simulated clock, against which every disk would seem to lag.
func systemTime() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only for a bad pointer.
	return time.Unix(int64(now.Sec), 0)
}
