package main

import (
	"encoding/json"
	"log"
	"testing"

	"github.com/laketune/laketune/internal/fabric/fabrictest"
)

func serveFabric(folder, setupJSON string) (api, oneLake string) {
	var setup fabrictest.Setup
	if err := json.Unmarshal([]byte(setupJSON), &setup); err != nil {
		log.Fatal(err)
	}
	fabric := fabrictest.Serve(fatalTest{}, folder)
	fabric.Set(setup)
	return fabric.API, fabric.OneLake
}

// fatalTest ends the program where the imitation would fail a test.
type fatalTest struct{ testing.TB }

func (fatalTest) Helper()                           {}
func (fatalTest) Cleanup(func())                    {}
func (fatalTest) Fatal(args ...any)                 { log.Fatal(args...) }
func (fatalTest) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (fatalTest) Errorf(format string, args ...any) { log.Fatalf(format, args...) }
func (fatalTest) Skipf(format string, args ...any)  { log.Fatalf(format, args...) }
