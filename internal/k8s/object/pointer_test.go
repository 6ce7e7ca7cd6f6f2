package object

import (
	"slices"
	"testing"
)

func TestEachLeafIsAtItsPointer(t *testing.T) {
	body := map[string]any{"a/b": map[string]any{"~1": []any{"x", map[string]any{"": "y", "0": "z"}}}}
	var pointers []string
	ReplaceLeaves(body, func(pointer string, _ any) any {
		pointers = append(pointers, pointer)
		return pointer
	})
	slices.Sort(pointers)
	if want := []string{"/a~1b/~01/0", "/a~1b/~01/1/", "/a~1b/~01/1/0"}; !slices.Equal(pointers, want) {
		t.Fatalf("got %q, want %q", pointers, want)
	}
	for _, pointer := range pointers {
		if got := At(body, PointerSteps(pointer)...); got != pointer {
			t.Errorf("%s has %v", pointer, got)
		}
	}
	for _, pointer := range []string{"/c/d", "/a~1b/~01/2", "/a~1b/~01/-1", "/a~1b/~01/x", "/a~1b/~01/0/0"} {
		if got := At(body, PointerSteps(pointer)...); got != nil {
			t.Errorf("%s has %v", pointer, got)
		}
	}
}
