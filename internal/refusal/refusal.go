// Package refusal marks work that laketune declines as unsafe or unsupported, as distinct from work that failed.
package refusal

import (
	"errors"
	"fmt"
)

// Error is a refusal. Its message names the cause and, where there is one, the way forward.
type Error struct{ Reason string }

func (e *Error) Error() string { return e.Reason }

// New formats a refusal.
func New(format string, args ...any) error {
	return &Error{Reason: fmt.Sprintf(format, args...)}
}

// Is reports whether err is, or wraps, a refusal.
func Is(err error) bool {
	var refused *Error
	return errors.As(err, &refused)
}
