// Package list has the few operations on slices that the standard library lacks.
package list

import (
	"maps"
	"slices"
)

// Filter returns a new slice with the values that pass the test.
func Filter[T any](values []T, test func(T) bool) []T {
	var passed []T
	for _, value := range values {
		if test(value) {
			passed = append(passed, value)
		}
	}
	return passed
}

// Map returns what convert makes of each value.
func Map[T, U any](values []T, convert func(T) U) []U {
	var converted []U
	for _, value := range values {
		converted = append(converted, convert(value))
	}
	return converted
}

// GroupBy collects the values that share a key, in their order.
func GroupBy[T any, K comparable](values []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, value := range values {
		key := keyOf(value)
		groups[key] = append(groups[key], value)
	}
	return groups
}

// ByLevel groups the values by level, the lowest first.
func ByLevel[T any](values []T, levelOf func(T) int) [][]T {
	groups := GroupBy(values, levelOf)
	return Map(slices.Sorted(maps.Keys(groups)), func(level int) []T { return groups[level] })
}

// Union returns the texts of both lists, sorted, each once.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// AppendOnce adds a text unless it is there. It never writes to the array behind texts.
func AppendOnce(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(slices.Clip(texts), text)
}
