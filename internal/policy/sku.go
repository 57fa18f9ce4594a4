package policy

import "slices"

// SKU is the size of a Fabric capacity. It is empty unless it is known.
type SKU string

// Guardrails are the most that Direct Lake accepts in one table.
type Guardrails struct{ Files, RowGroups, Rows int64 }

const million = 1_000_000

var guardrails = []struct {
	skus   []SKU
	limits Guardrails
}{
	{[]SKU{"F2", "F4", "F8", "F16", "F32"}, Guardrails{1000, 1000, 300 * million}},
	{[]SKU{"F64", "FT1", "P1"}, Guardrails{5000, 5000, 1500 * million}},
	{[]SKU{"F128", "P2"}, Guardrails{5000, 5000, 3000 * million}},
	{[]SKU{"F256", "P3"}, Guardrails{5000, 5000, 6000 * million}},
	{[]SKU{"F512", "P4"}, Guardrails{10000, 10000, 12000 * million}},
	{[]SKU{"F1024", "F2048", "P5"}, Guardrails{10000, 10000, 24000 * million}},
}

// SKUs lists the capacities whose limits Microsoft publishes, from the lowest limits to the highest.
func SKUs() (skus []SKU) {
	for _, tier := range guardrails {
		skus = append(skus, tier.skus...)
	}
	return skus
}

// Guardrails gives the capacity's limits, or false if they are not published.
func (s SKU) Guardrails() (Guardrails, bool) {
	for _, tier := range guardrails {
		if slices.Contains(tier.skus, s) {
			return tier.limits, true
		}
	}
	return Guardrails{}, false
}
