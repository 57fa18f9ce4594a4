package layout

import (
	"fmt"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestWhichFilesTheRulesSelect(t *testing.T) {
	compact := Rules{Target: 1000, EarliestTarget: 200, Flawed: map[string]bool{"flawed": true}}
	purge := compact
	purge.Purge = true
	for _, test := range []struct {
		name              string
		rules             Rules
		file              delta.Add
		withOthers, alone bool
	}{
		{"just under half the target", compact, newFile("f", 499), true, false},
		{"half the target", compact, newFile("f", 500), false, false},
		{"half its own earlier target", compact, newFile("f", 200, tagged(TargetTag, "400")), false, false},
		{"under half its own earlier target", compact, newFile("f", 199, tagged(TargetTag, "400")), true, false},
		{"half Fabric's earlier target", compact, newFile("f", 200, tagged("OPTIMIZE_TARGET_SIZE", "400")), false, false},
		{"a recorded target below the earliest is raised to it", compact, newFile("f", 99, tagged(TargetTag, "10")), true, false},
		{"a recorded target above the current one is ignored", compact, newFile("f", 500, tagged(TargetTag, "9000")), false, false},
		{"a recorded target that is no number is ignored", compact, newFile("f", 499, tagged(TargetTag, "x")), true, false},
		{"5% deleted", compact, newFile("f", 1000, withDeleted(50)), false, false},
		{"over 5% deleted", compact, newFile("f", 1000, withDeleted(51)), true, true},
		{"deleted rows out of an unknown number", compact, newFile("f", 1000, withDeleted(1), withRows(-1)), true, true},
		{"flawed", compact, newFile("flawed", 1000), true, true},
		{"purge of one deleted row", purge, newFile("f", 1000, withDeleted(1)), true, true},
		{"purge of a flawed file", purge, newFile("flawed", 1000), true, true},
		{"purge of a small file", purge, newFile("f", 1), false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			dt.Equal(t, "Takes", test.rules.Takes(&test.file), test.withOthers)
			dt.Equal(t, "TakesAlone", test.rules.TakesAlone(&test.file), test.alone)
		})
	}
}

func TestTheLastOutputMayExceedTheTargetByAQuarter(t *testing.T) {
	for bytes, want := range map[int64]int64{0: 1, 1: 1, 1250: 1, 1251: 2, 2250: 2, 2251: 3} {
		dt.Equal(t, fmt.Sprint("outputs for ", bytes), Outputs(bytes, 1000), want)
	}
}
