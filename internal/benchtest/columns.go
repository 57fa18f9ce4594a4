package benchtest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
)

// The functions in this file generate the columns of a sales table, with the same values on every call.

// Amounts returns prices in cents, in random order.
func Amounts(rows int) []uint64 {
	return generate(rows, func(random *rand.Rand) uint64 { return 90_000 + random.Uint64N(10_000_000) })
}

// OrderKeys returns ascending keys, each of which repeats about four times.
func OrderKeys(rows int) []uint64 {
	key := uint64(3_000_000)
	return generate(rows, func(random *rand.Rand) uint64 {
		if random.IntN(4) == 0 {
			key += 1 + random.Uint64N(8)
		}
		return key
	})
}

// Timestamps returns ascending microseconds, with about 50 ms between rows.
func Timestamps(rows int) []uint64 {
	micros := uint64(1_700_000_000_000_000)
	return generate(rows, func(random *rand.Rand) uint64 {
		micros += random.Uint64N(100_000)
		return micros
	})
}

// Indices returns random indices into a dictionary with the given number of entries.
func Indices(rows int, entries uint32) []uint32 {
	return generate(rows, func(random *rand.Rand) uint32 { return random.Uint32N(entries) })
}

// Comments returns free text of two to seven words.
func Comments(rows int) []string {
	words := strings.Fields(`the a for after before with without customer order parcel invoice refund delivery address
		warehouse courier payment account discount voucher return request arrived delayed damaged confirmed cancelled
		pending urgent fragile express partial missing replaced signed left called emailed today tomorrow again twice
		front door office neighbour reception weekend morning evening please check hold release`)
	return generate(rows, func(random *rand.Rand) string {
		comment := make([]string, 2+random.IntN(6))
		for i := range comment {
			comment[i] = words[random.IntN(len(words))]
		}
		return strings.Join(comment, " ")
	})
}

// URLs returns long strings that differ in a few places.
func URLs(rows int) []string {
	return generate(rows, func(random *rand.Rand) string {
		return fmt.Sprintf("https://shop.example.com/catalog/%d/products/%d?utm_source=newsletter&page=%d",
			random.IntN(40), random.IntN(100_000), random.IntN(10))
	})
}

func generate[T any](rows int, next func(*rand.Rand) T) []T {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]T, rows)
	for i := range values {
		values[i] = next(random)
	}
	return values
}

// PlainLongs returns values in Parquet's PLAIN encoding.
func PlainLongs(values []uint64) (plain []byte) {
	for _, value := range values {
		plain = binary.LittleEndian.AppendUint64(plain, value)
	}
	return plain
}

// PlainStrings returns values in Parquet's PLAIN encoding.
func PlainStrings(values []string) (plain []byte) {
	for _, value := range values {
		plain = binary.LittleEndian.AppendUint32(plain, uint32(len(value)))
		plain = append(plain, value...)
	}
	return plain
}
