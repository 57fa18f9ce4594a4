package demo

import (
	"math/rand/v2"
	"time"
)

// recipe describes a table and the job that wrote it.
type recipe struct {
	name       string
	columns    []column
	properties map[string]string
	// regions, unless nil, partitions the table. The files take the values in turn.
	regions                      []string
	commits, filesEach, rowsEach int
	// every is the time between two commits, and idle the time since the last.
	every, idle time.Duration
	// streams labels the commits as a stream's, and leaves them without a checkpoint.
	streams bool
	// overwrites makes each commit replace the one before it.
	overwrites bool
	// deletedShare is the share of the rows that a final commit deletes with deletion vectors.
	deletedShare float64
}

type column struct {
	name, kind string
	value      func(row int, random *rand.Rand) any
}

func serial(name string) column {
	return column{name, "long", func(row int, _ *rand.Rand) any { return int64(row) }}
}

func reference(name string, count int32) column {
	return column{name, "integer", func(_ int, random *rand.Rand) any { return random.Int32N(count) }}
}

func oneOf(name string, values ...string) column {
	return column{name, "string", func(_ int, random *rand.Rand) any { return values[random.IntN(len(values))] }}
}

func amount(name string) column {
	return column{name, "double", func(_ int, random *rand.Rand) any { return float64(random.IntN(50_000)) / 100 }}
}

const day = 24 * time.Hour

var recipes = []recipe{
	{ // A stream that committed every minute until it was stopped, and never wrote a checkpoint.
		name: "clicks", commits: 102, filesEach: 10, rowsEach: 50, every: time.Minute, idle: 2 * time.Hour, streams: true,
		columns: []column{serial("click_id"), reference("customer_id", 20_000), oneOf("page", "/", "/search", "/product", "/basket")},
	},
	{ // A nightly job that scatters each batch over the partitions.
		name: "orders", commits: 20, filesEach: 8, rowsEach: 400, every: day, idle: 5 * time.Hour,
		regions: []string{"europe", "americas", "europe", "asia", "americas", "europe", "africa", "asia"},
		columns: []column{serial("order_id"), reference("customer_id", 20_000), oneOf("status", "placed", "paid", "shipped"), amount("amount")},
	},
	{ // A third of it has been deleted, but every reader still reads that third.
		name: "customers", commits: 1, filesEach: 2, rowsEach: 15_000, idle: 3 * day, deletedShare: 1.0 / 3,
		columns: []column{serial("customer_id"), oneOf("country", "BR", "DE", "IN", "JP", "NG", "US")},
	},
	{ // Reloaded every day for months, and never cleaned.
		name: "inventory", commits: 135, filesEach: 1, rowsEach: 300, every: day, idle: 3 * time.Hour, overwrites: true,
		properties: map[string]string{"delta.checkpointInterval": "20"},
		columns:    []column{serial("product_id"), reference("in_stock", 500)},
	},
	{ // Loaded once, and healthy.
		name: "products", commits: 1, filesEach: 1, rowsEach: 5_000, idle: 10 * day,
		columns: []column{serial("product_id"), amount("price")},
	},
}
