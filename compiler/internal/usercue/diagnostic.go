package usercue

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// Diagnostics turns CUE's errors into one error for each field. Of a failed
// disjunction it keeps the alternative that got furthest.
func (p *Package) Diagnostics(err error, fallback schema.Position) []tree.Diagnostic {
	var diags []tree.Diagnostic
	for _, e := range errors.Errors(err) {
		f := p.diag(e, fallback)
		if strings.Contains(f.Message, "empty disjunction") && len(errors.Errors(err)) > 1 {
			continue
		}
		switch i := slices.IndexFunc(diags, func(other tree.Diagnostic) bool { return within(f.Path, other.Path) || within(other.Path, f.Path) }); {
		case i < 0:
			diags = append(diags, f)
		case len(f.Path) > len(diags[i].Path), len(f.Path) == len(diags[i].Path) && rank(f) > rank(diags[i]):
			diags[i] = f
		}
	}
	return diags
}

// Conflicts is Diagnostics for all that is wrong in a value. It adds the path that CUE leaves out for a field which is _|_.
func (p *Package) Conflicts(v cue.Value, fallback schema.Position) []tree.Diagnostic {
	diags := p.Diagnostics(v.Validate(), fallback)
	for i, f := range diags {
		if len(f.Path) <= len(v.Path().Selectors()) {
			var steps []string
			for _, step := range forbidden(v).Path().Selectors() {
				steps = append(steps, step.String())
			}
			diags[i].Path = toPath(steps)
		}
	}
	return diags
}

// forbidden finds the innermost value with such an error, which takes the path of whatever value is asked.
func forbidden(v cue.Value) cue.Value {
	// Only with this option does CUE go into a struct or a list that has an error.
	children, err := v.Fields(cue.Optional(true))
	for err == nil && children.Next() {
		child := children.Value()
		isOwn := func(e errors.Error) bool { return len(e.Path()) <= len(child.Path().Selectors()) }
		if children.Selector().ConstraintType() == 0 && slices.ContainsFunc(errors.Errors(child.Validate()), isOwn) {
			return forbidden(child)
		}
	}
	return v
}

func toPath(steps []string) (path tree.Path) {
	for _, step := range steps {
		if i, err := strconv.Atoi(step); err == nil {
			step = tree.Index(i)
		} else if name, err := strconv.Unquote(step); err == nil {
			step = name
		}
		path = append(path, step)
	}
	return path
}

// RuleAt is the hint that names the rule which a value broke.
func RuleAt(at schema.Position) string { return "the rule is at " + at.String() }

func within(inner, outer tree.Path) bool {
	return len(outer) > 0 && len(inner) >= len(outer) && slices.Equal(inner[:len(outer)], outer)
}

// rank prefers the schema's own words, then a broken bound, then a wrong type, to "it is not the default".
func rank(f tree.Diagnostic) int {
	return -slices.IndexFunc([]string{"must be", "invalid value", "mismatched types", ""}, func(words string) bool { return strings.Contains(f.Message, words) })
}

func (p *Package) diag(e errors.Error, fallback schema.Position) tree.Diagnostic {
	f := tree.Diagnostic{At: fallback, Path: toPath(e.Path()), Message: errors.StringWithConfig(e, &errors.Config{OmitPath: true})}
	// The error is at the value, where there is one, and then names the rule.
	places := slices.DeleteFunc(errors.Positions(e), func(at token.Pos) bool { return !p.isUsers(at) })
	if len(places) > 0 {
		value := max(slices.IndexFunc(places, func(at token.Pos) bool { return !p.isRule(at) }), 0)
		f.At = p.Position(places[value])
		if slices.ContainsFunc(places, p.isRule) {
			f.Fix = RuleAt(p.Position(places[slices.IndexFunc(places, p.isRule)]))
		}
		if f.Fix == RuleAt(f.At) {
			f.Fix = ""
		}
	}
	if strings.HasPrefix(f.Message, "explicit error (_|_ literal)") {
		f.Message = "is not allowed"
	}
	// The schema lets any field be a reference, which is seldom what a wrong value was meant as.
	if value, _, ok := strings.Cut(f.Message, ` (out of bound =~"\\$\\{`); ok {
		f.Message, f.Fix = value, "`alchemy schema` shows what the field takes"
	}
	if len(f.Path) == 3 && f.Path[2] == "ref" && IsUnknownField(f) {
		f.Fix = "add `ref?: _` to the definition that closes the resource"
	}
	if _, name, ok := strings.Cut(f.Message, "undefined field: "); ok {
		var outputs []string
		for _, kind := range shape.Load().KindNames {
			outputs = append(outputs, shape.Load().Outputs[kind]...)
		}
		if guess := suggest.DidYouMean(name, outputs); guess != "" && !slices.Contains(outputs, name) {
			f.Fix = guess
		}
	}
	return f
}

// isUsers reports whether a position is in a file of the user's, and not in the schema.
func (p *Package) isUsers(at token.Pos) bool {
	return at.Filename() != "" && !strings.HasPrefix(at.Filename(), p.schemaDir+string(filepath.Separator))
}

// Position is a place in one of the package's files.
func (p *Package) Position(at token.Pos) schema.Position {
	place := at.Position()
	return schema.Position{File: p.relative(place.Filename), Line: place.Line, Column: place.Column}
}

// relative names a file of the module by way of the folder that the user gave.
func (p *Package) relative(name string) string {
	if p.names[name] == "" {
		p.names[name] = name
		if inside, err := filepath.Rel(p.absoluteDir, name); err == nil && strings.HasPrefix(name, p.moduleRoot) {
			p.names[name] = filepath.Join(p.dir, inside)
		}
	}
	return p.names[name]
}

func oneLine(v cue.Value) string { return strings.Join(strings.Fields(fmt.Sprint(v)), " ") }

// IsUnknownField recognises a field that a closed struct refuses. CUE's errors have no public codes.
func IsUnknownField(f tree.Diagnostic) bool { return f.Message == "field not allowed" }
