// Package testenv finds the public test data, which is kept outside the repository.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Shared gives a path under the folder of public test data: $LAKETUNE_SHARED, or "shared" beside the checkout.
// Without it the test is skipped, except in CI, where it fails.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	root := os.Getenv("LAKETUNE_SHARED")
	if root == "" {
		_, file, _, _ := runtime.Caller(0)
		root = filepath.Join(filepath.Dir(file), "..", "..", "..", "shared")
	}
	path := filepath.Join(append([]string{root}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("public test data is required in CI: %v", err)
		}
		t.Skipf("public test data is absent: %v", err)
	}
	return path
}
