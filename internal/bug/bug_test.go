package bug_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/bug"
)

func TestAPanicIsAnErrorThatEndsItsGroupAndNamesItsPlace(t *testing.T) {
	group, ctx := bug.WithContext(t.Context())
	group.Go(func() error {
		<-ctx.Done()
		return ctx.Err()
	})
	group.Go(func() error { return make([]error, 1)[len(t.Name())] })
	if err := group.Wait(); !errors.Is(err, bug.ErrPanic) || !strings.Contains(err.Error(), "(at bug_test.go:") {
		t.Errorf("got %v", err)
	}
}
