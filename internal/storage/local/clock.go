package local

import (
	"syscall"
	"time"
)

// ClockLag implements storage.Store. It is non-zero only on a network file system, whose server sets the file times.
func (s *store) ClockLag() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clockLag
}

// systemTime returns the operating system's time, which it also uses for local file times. Unlike time.Now it ignores a
// simulated clock, against which every disk would seem to lag.
func systemTime() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only for a bad pointer.
	return time.Unix(int64(now.Sec), 0)
}
