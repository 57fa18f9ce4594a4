package policy

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
)

func TestFileSizePrecedence(t *testing.T) {
	both := map[string]string{"delta.targetFileSize": "256m", "delta.targetFileSize.adaptive": "536870912b"}
	for _, test := range []struct {
		name       string
		choices    Choices
		properties map[string]string
		table      int64
		want       int64
	}{
		{"empty table", Choices{}, nil, 0, 128 * MiB},
		{"10 GiB", Choices{}, nil, 10 * GiB, 128 * MiB},
		{"half way", Choices{}, nil, 5*TiB + 5*GiB, 576 * MiB},
		{"10 TiB", Choices{}, nil, 10 * TiB, GiB},
		{"largest table", Choices{}, nil, math.MaxInt64, GiB},
		{"flag beats all", Choices{TargetSize: MiB, Consumer: SQL, Layer: Gold}, both, TiB, MiB},
		{"property beats consumer", Choices{Consumer: SQL}, both, 0, 256 * MiB},
		{"adaptive property", Choices{Layer: Gold}, map[string]string{"delta.targetFileSize.adaptive": "1g"}, 0, GiB},
		{"unreadable property", Choices{}, map[string]string{"delta.targetFileSize": "big"}, 0, 128 * MiB},
		{"consumer beats layer", Choices{Consumer: SQL, Layer: Silver}, nil, 20 * TiB, 400 * MiB},
		{"named default beats layer", Choices{Consumer: Spark, Layer: Gold}, nil, 0, 128 * MiB},
		{"range clamps from below", Choices{Consumer: DirectLake}, nil, 0, 400 * MiB},
		{"range clamps from above", Choices{Layer: Silver}, nil, 20 * TiB, 256 * MiB},
		{"gold adapts", Choices{Layer: Gold}, nil, 20 * TiB, GiB},
	} {
		if got := test.choices.For(&delta.Metadata{Configuration: test.properties}).FileSize(test.table); got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, got, test.want)
		}
	}
}

func TestRowGroupRows(t *testing.T) {
	for choices, want := range map[Choices]int64{
		{}:                                      2_000_000,
		{Consumer: DirectLake}:                  8_000_000,
		{Consumer: DirectLake, RowGroupRows: 7}: 7,
	} {
		if got := choices.For(&delta.Metadata{}).RowGroupRows; got != want {
			t.Errorf("%+v: got %d, want %d", choices, got, want)
		}
	}
}

func TestSpellingsOfQuantities(t *testing.T) {
	for _, text := range []string{"128m", "128MB", " 128 MiB ", "128\u00a0mb", "0.125g", "134217728b", "134,217,728"} {
		if got, err := ParseSize(text); got != 128*MiB || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"1100000", "1,100,000", "1_100_000", "1.1M", "1100 k", "1.1e6"} {
		if got, err := ParseCount(text); got != 1_100_000 || err != nil {
			t.Errorf("ParseCount(%q) = %d, %v", text, got, err)
		}
	}
}

func TestBadQuantitiesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"": "expected a size", "-1": "expected a size", "1.2.3": "expected a size", "0MB": "more than zero",
		"1,5GB": "comma", "1,500GB": "comma", "12,34": "comma", "5 parsecs": "unknown unit", "1e999": "too large",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q) = %v, want %q", text, err, want)
		}
	}
	if _, err := ParseCount("1.5"); err == nil {
		t.Error("half a row was accepted")
	}
}

func TestDurations(t *testing.T) {
	for _, text := range []string{"168h", "168h0m0s", "7d", " 7 Days ", "interval 1 week", "6.5d 12 hrs"} {
		if got, err := ParseDuration(text); got != 168*time.Hour || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "with its unit", "168": "with its unit", "-1h": "with its unit", "1,5h": "with its unit",
		"1 month": "unknown unit", "5ms": "unknown unit", "999999w": "too long",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDuration(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestOnlyAnAdaptiveTargetCanHaveGrown(t *testing.T) {
	for key, want := range map[string]int64{"delta.targetFileSize": GiB, "delta.targetFileSize.adaptive": 128 * MiB} {
		if got := (Choices{}).For(&delta.Metadata{Configuration: map[string]string{key: "1g"}}).EarliestFileSize; got != want {
			t.Errorf("%s: got %d, want %d", key, got, want)
		}
	}
}
