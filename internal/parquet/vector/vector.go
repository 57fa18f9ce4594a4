// Package vector has the loops that a rewrite runs over every value. With AVX2, assembly handles whole groups of eight
// values, and a Go loop handles the rest.
package vector

import "unsafe"

// Max returns the largest value, or zero if there are none.
func Max(values []uint32) uint32 {
	high, done := maxWide(values)
	for _, value := range values[done:] {
		high = max(high, value)
	}
	return high
}

// Range returns the minimum and maximum of values, which must not be empty.
func Range[T int32 | int64](values []T) (low, high T) {
	low, high, done := rangeWide(values)
	for _, value := range values[done:] {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}

// MixedGroups returns the number of leading groups of eight values that are not constant.
func MixedGroups(values []uint32) int {
	count := mixedWide(values)
	for values = values[8*count:]; len(values) >= 8 && !AllEqual((*[8]uint32)(values), values[0]); values = values[8:] {
		count++
	}
	return count
}

// AllEqual reports whether every element of group equals value.
func AllEqual(group *[8]uint32, value uint32) bool {
	pairs := (*[4]uint64)(unsafe.Pointer(group))
	both := uint64(value) * (1<<32 | 1)
	return (pairs[0]^both)|(pairs[1]^both)|(pairs[2]^both)|(pairs[3]^both) == 0
}

// MustBeInRange panics unless all indices are below length. One pass costs far less than a bounds check on each access.
func MustBeInRange(indices []uint32, length int) {
	if len(indices) > 0 && int64(Max(indices)) >= int64(length) {
		panic("an index lies outside its table")
	}
}

func unchecked[T any](table []T, index uint32) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(table)), uintptr(index)*unsafe.Sizeof(table[0])))
}

// Lookup sets dst[i] to table[indices[i]]. dst may be the same slice as indices. It avoids the gather instructions,
// which the microcode of many servers makes three times as slow as this loop.
func Lookup[T uint8 | uint32 | uint64](dst, table []T, indices []uint32) {
	MustBeInRange(indices, len(table))
	dst = dst[:len(indices)]
	i := lookupWide(dst, table, indices)
	for ; i < len(indices)-7; i += 8 {
		to := (*[8]T)(dst[i : i+8])
		at := (*[8]uint32)(indices[i : i+8])
		to[0], to[1], to[2], to[3] = *unchecked(table, at[0]), *unchecked(table, at[1]), *unchecked(table, at[2]), *unchecked(table, at[3])
		to[4], to[5], to[6], to[7] = *unchecked(table, at[4]), *unchecked(table, at[5]), *unchecked(table, at[6]), *unchecked(table, at[7])
	}
	for ; i < len(indices); i++ {
		dst[i] = table[indices[i]]
	}
}

// Mark sets the flags at the indices.
func Mark(flags []bool, indices []uint32) {
	MustBeInRange(indices, len(flags))
	i := 0
	for ; i < len(indices)-7; i += 8 {
		at := (*[8]uint32)(indices[i : i+8])
		*unchecked(flags, at[0]), *unchecked(flags, at[1]), *unchecked(flags, at[2]), *unchecked(flags, at[3]) = true, true, true, true
		*unchecked(flags, at[4]), *unchecked(flags, at[5]), *unchecked(flags, at[6]), *unchecked(flags, at[7]) = true, true, true, true
	}
	for _, index := range indices[i:] {
		flags[index] = true
	}
}
