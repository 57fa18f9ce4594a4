package web

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// RetryAfter returns the delay that a response requests, in seconds, as a date or in Azure's millisecond headers. It is
// zero if there is none.
func RetryAfter(header http.Header) time.Duration {
	count := func(text string) time.Duration {
		number, _ := strconv.ParseUint(text, 10, 31) // An overflow is clamped.
		return time.Duration(number)
	}
	if precise := count(cmp.Or(header.Get("Retry-After-Ms"), header.Get("X-Ms-Retry-After-Ms"))); precise > 0 {
		return precise * time.Millisecond
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return count(header.Get("Retry-After")) * time.Second
}
