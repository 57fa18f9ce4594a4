package capacity

import (
	"fmt"
	"slices"
	"strings"
)

const (
	coresPerCU = 2
	// NodeCores is the size of a Medium node, the only one that a starter pool has.
	NodeCores = 8
)

// Limits are a capacity's limits for Spark.
type Limits struct {
	Name string `json:"name"`
	// BaseCores are paid for. Cores is the limit for all sessions together, and JobCores for one.
	BaseCores int64 `json:"base_cores"`
	Cores     int64 `json:"cores"`
	JobCores  int64 `json:"job_cores"`
	// Queue is nil if its limit is unknown.
	Queue *int64 `json:"queue"`
	// Autoscale is set if Spark is billed outside the capacity.
	Autoscale bool `json:"autoscale_billing"`
}

// SKUs holds the limits that Microsoft publishes, from the lowest to the highest.
var SKUs = []Limits{
	sku(2, 20, 4), sku(4, 24, 4), sku(8, 48, 8), sku(16, 96, 16), sku(32, 192, 32), sku(64, 384, 64), sku(128, 768, 128),
	sku(256, 1536, 256), sku(512, 3072, 512), sku(1024, 6144, 1024), sku(2048, 12288, 2048),
}

var premium = map[string]string{"P1": "F64", "P2": "F128", "P3": "F256", "P4": "F512"}

// TrialNames are the ways to name a trial capacity.
var TrialNames = []string{"FT1", "FTL64", "TRIAL"}

func sku(units, burst, queue int64) Limits {
	return Limits{Name: fmt.Sprint("F", units), BaseCores: coresPerCU * units, Cores: burst, JobCores: burst, Queue: &queue}
}

// LimitsOf returns a SKU's limits, or false if they are not published.
func LimitsOf(name string) (Limits, bool) {
	name = strings.ToUpper(name)
	if slices.Contains(TrialNames, name) {
		return Limits{Name: "a trial capacity", BaseCores: 128, Cores: 128, JobCores: 128, Queue: new(int64)}, true
	}
	for _, limits := range SKUs {
		if limits.Name == name || limits.Name == premium[name] {
			limits.Name = name
			return limits, true
		}
	}
	return Limits{}, false
}

func autoscaleLimits(units int64) Limits {
	cores := coresPerCU * units
	return Limits{Name: fmt.Sprintf("autoscale billing at %d CU", units), BaseCores: cores, Cores: cores, JobCores: cores, Autoscale: true}
}

func (l Limits) withJobBurst(allowed bool) Limits {
	if !allowed {
		l.JobCores = l.BaseCores
	}
	return l
}

// queueHasRoom reports whether a queue of some length has room.
func (l Limits) queueHasRoom(length int64) bool { return l.Queue == nil || length < *l.Queue }

// dailyShare returns the fraction of a day's capacity that some CU-hours use. It is zero under autoscale billing.
func (l Limits) dailyShare(cuHours float64) float64 {
	if l.Autoscale {
		return 0
	}
	return cuHours / (24 * float64(l.BaseCores) / coresPerCU)
}

func limitsTable() string {
	text := "| SKU | Base vCores | With burst | Queue |\n|---|---|---|---|"
	for _, limits := range SKUs {
		text += fmt.Sprintf("\n| %s | %d | %d | %d |", limits.Name, limits.BaseCores, limits.Cores, *limits.Queue)
	}
	return text + "\n| Trial | 128 | 128 | none |"
}
