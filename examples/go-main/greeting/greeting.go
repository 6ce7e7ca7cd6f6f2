// Package greeting is imported by the program, so an edit here rolls the pods.
package greeting

import "cmp"

// For greets name, or the world.
func For(name string) string {
	return "Hello, " + cmp.Or(name, "world") + "!"
}
