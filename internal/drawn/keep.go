// Package drawn keeps the passwords that a chart draws at random. Helm's engine cannot be seeded, so the
// random text is found by comparing renders, and the live text is put in its place. It makes no request.
package drawn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Renders is how many renders Keep needs, so that it all but never takes a random symbol for fixed text.
const Renders = 3

// Render is the objects that a chart made.
type Render []map[string]any

// Result is a render with the live random text in it.
type Result struct {
	Render Render
	// Kept has the live texts that were put in. They are secret.
	Kept []string
	// Warnings say what is overwritten after all, and what may not fit together. They quote no value.
	Warnings []string
}

// Keep takes renders of one chart with the same values, and returns a copy of the first.
// live has the live Secrets, by their index among its objects.
func Keep(renders []Render, live map[int]map[string]any) Result {
	var result Result
	var fields []*field
	for index, body := range renders[0] {
		bodies := []any{runtime.DeepCopyJSON(body)}
		for _, other := range renders[1:] {
			bodies = append(bodies, Twin(renders[0], index, other))
		}
		result.Render = append(result.Render, bodies[0].(map[string]any))
		fields = append(fields, randomFields(bodies, live[index])...)
	}
	k := keeper{renewed: findRenewed(fields)}
	k.learn(fields)
	if len(k.draws) > 0 {
		for _, f := range fields {
			f.text = k.putIn(f.text, f.live)
			f.set(rehash(f.text[0], k.draws))
		}
	}
	for _, f := range fields {
		k.warnOfRest(f)
	}
	for _, d := range k.draws {
		result.Kept = append(result.Kept, d.kept)
	}
	result.Warnings = k.warnings
	return result
}

// InSecrets reports whether two renders differ in a Secret's data. If not, there is nothing to keep.
func InSecrets(first, second Render) bool {
	for index, body := range first {
		if slices.ContainsFunc(randomFields([]any{body, Twin(first, index, second)}, nil), func(f *field) bool { return f.inSecret }) {
			return true
		}
	}
	return false
}

// Twin is the object of another render that stands for objects[index], or nil. One whose name differs is found by its place.
func Twin(objects Render, index int, others Render) map[string]any {
	key := object.KeyOf(objects[index])
	isSame := func(other map[string]any) bool {
		// One of the two may not have been given its namespace yet.
		own, twin := key, object.KeyOf(other)
		if own.Namespace == "" || twin.Namespace == "" {
			own.Namespace, twin.Namespace = "", ""
		}
		return own == twin
	}
	if len(others) == len(objects) && isSame(others[index]) {
		return others[index]
	}
	if i := slices.IndexFunc(others, isSame); i >= 0 {
		return others[i]
	}
	if len(others) == len(objects) && object.KeyOf(others[index]).GroupKind() == key.GroupKind() {
		return others[index]
	}
	return nil
}

// keeper learns which live text stands for each draw.
type keeper struct {
	renewed  renewed
	draws    []draw
	warnings []string
}

func (k *keeper) putIn(text variants, live string) variants {
	for _, d := range k.draws {
		text = d.putIn(text, live)
	}
	return text
}

// learn starts with the keys that hold only a draw, the shortest first, since the others may be made of those.
func (k *keeper) learn(fields []*field) {
	var bare, mixed []*field
	for _, f := range fields {
		switch p := cut(f.text); {
		case f.live == "":
		case p.isBare() && len(k.toKeep(p)) == len(p.spans()):
			bare = append(bare, f)
		default:
			mixed = append(mixed, f)
		}
	}
	slices.SortStableFunc(bare, func(a, b *field) int { return cmp.Compare(len(a.text[0]), len(b.text[0])) })
	for _, f := range bare {
		k.learnBare(f)
	}
	for _, f := range mixed {
		for k.learnOneSpan(f) {
		}
	}
}

// toKeep lists the spans that are to be kept.
func (k *keeper) toKeep(p pieces) []int {
	return slices.DeleteFunc(p.spans(), func(n int) bool { return k.renewed.has(p[n][0]) })
}

// learnBare gives a key its live value, whatever form that has: someone may have set it.
func (k *keeper) learnBare(f *field) {
	d := draw{f.text, f.live}
	// A line's end, say, is no part of the password.
	if p := cut(f.text); len(p.spans()) == 1 {
		at := p.frame(p.spans()[0])
		rest, hasStart := strings.CutPrefix(f.live, at.before)
		if rest, hasEnd := strings.CutSuffix(rest, at.after); hasStart && hasEnd && rest != "" {
			d = draw{p[p.spans()[0]], rest}
		}
	}
	switch earlier := slices.IndexFunc(k.draws, func(other draw) bool { return slices.Equal(other.fresh, d.fresh) }); {
	case earlier >= 0 && k.draws[earlier].kept != d.kept:
		k.warn(f, "keeps its live value, though the chart makes it equal to another key, whose live value differs")
	case earlier >= 0:
	default:
		if made := k.putIn(f.text, f.live); !made.differ() {
			f.text = made
			return
		}
		k.draws = append(k.draws, d)
	}
	f.text = slices.Repeat(variants{f.live}, len(f.text))
}

// learnOneSpan keeps the span that is found in the live value with the most certainty, and reports whether there was one.
func (k *keeper) learnOneSpan(f *field) bool {
	f.text = k.putIn(f.text, f.live)
	p := cut(f.text)
	best, bestScore, kept := 0, 0, ""
	for _, n := range k.toKeep(p) {
		if text, score := p.frame(n).locate(f.live); score > bestScore {
			best, bestScore, kept = n, score, text
		}
	}
	if bestScore == 0 {
		return false
	}
	k.draws = append(k.draws, draw{p[best], kept})
	p[best] = slices.Repeat(variants{kept}, len(f.text))
	f.text = p.join()
	return true
}

// warnOfRest warns about the random text that a field is left with.
func (k *keeper) warnOfRest(f *field) {
	p := cut(f.text)
	for _, n := range k.toKeep(p) {
		looksMade := slices.ContainsFunc(k.draws, func(d draw) bool { return d.mayHaveMade(p[n]) })
		switch {
		case f.live != "":
			k.warn(f, "has random text that is not found in its live value, so that is drawn anew; if it must stay, set it in the chart's values")
		// A name, or an annotation that rolls the pods, need fit nothing.
		case len(k.draws) == 0, strings.Contains(f.path, "metadata."), f.inSecret && !looksMade:
			continue
		default:
			k.warn(f, "is drawn anew, so it does not fit a password that is kept, if the chart makes it from one; set that in the chart's values")
		}
		return
	}
}

func (k *keeper) warn(f *field, what string) {
	k.warnings = append(k.warnings, fmt.Sprintf("%s %s", f, what))
}
