package cuestack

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
	"github.com/alchemy/alchemy/schema"
)

// faults turns CUE's errors into one fault for each field. Of a failed
// disjunction it keeps the alternative that got furthest.
func (s *Stack) faults(err error, fallback schema.Position) []tree.Fault {
	var faults []tree.Fault
	for _, e := range errors.Errors(err) {
		f := s.fault(e, fallback)
		if strings.Contains(f.Message, "empty disjunction") && len(errors.Errors(err)) > 1 {
			continue
		}
		switch i := slices.IndexFunc(faults, func(other tree.Fault) bool { return within(f.Path, other.Path) || within(other.Path, f.Path) }); {
		case i < 0:
			faults = append(faults, f)
		case len(f.Path) > len(faults[i].Path), len(f.Path) == len(faults[i].Path) && rank(f) > rank(faults[i]):
			faults[i] = f
		}
	}
	return faults
}

func within(inner, outer tree.Path) bool {
	return len(outer) > 0 && len(inner) >= len(outer) && slices.Equal(inner[:len(outer)], outer)
}

// rank prefers the schema's own words, then a broken bound, then a wrong type, to "it is not the default".
func rank(f tree.Fault) int {
	return -slices.IndexFunc([]string{"must be", "invalid value", "mismatched types", ""}, func(words string) bool { return strings.Contains(f.Message, words) })
}

func (s *Stack) fault(e errors.Error, fallback schema.Position) tree.Fault {
	f := tree.Fault{At: fallback, Message: errors.StringWithConfig(e, &errors.Config{OmitPath: true})}
	for _, step := range e.Path() {
		if i, err := strconv.Atoi(step); err == nil {
			step = tree.Index(i)
		} else if name, err := strconv.Unquote(step); err == nil {
			step = name
		}
		f.Path = append(f.Path, step)
	}
	if i := slices.IndexFunc(errors.Positions(e), s.isUsers); i >= 0 {
		f.At = s.position(errors.Positions(e)[i])
	}
	// The schema lets any field be a reference, which is seldom what a wrong value was meant as.
	if value, _, ok := strings.Cut(f.Message, ` (out of bound =~"\\$\\{`); ok {
		f.Message, f.Fix = value, "`alchemy schema` shows what the field takes"
	}
	if len(f.Path) == 3 && f.Path[2] == "ref" && f.Message == "field not allowed" {
		f.Fix = "add `ref?: _` to the definition that closes the resource"
	}
	if _, name, ok := strings.Cut(f.Message, "undefined field: "); ok {
		var outputs []string
		for _, kind := range shape.Load().KindNames {
			outputs = append(outputs, shape.Load().Outputs[kind]...)
		}
		if nearest := tree.Nearest(name, outputs); nearest != "" && nearest != name {
			f.Fix = fmt.Sprintf("did you mean %q?", nearest)
		}
	}
	return f
}

// isUsers reports whether a position is in a file of the user's, and not in the schema.
func (s *Stack) isUsers(p token.Pos) bool {
	return p.Filename() != "" && !strings.HasPrefix(p.Filename(), s.schemaDir+string(filepath.Separator))
}

func (s *Stack) position(p token.Pos) schema.Position {
	at := p.Position()
	return schema.Position{File: s.relative(at.Filename), Line: at.Line, Column: at.Column}
}

// relative names a file by way of the stack's folder as the user gave it.
func (s *Stack) relative(name string) string {
	if s.names[name] == "" {
		s.names[name] = name
		if inside, err := filepath.Rel(s.absoluteDir, name); err == nil {
			s.names[name] = filepath.Join(s.dir, inside)
		}
	}
	return s.names[name]
}

func oneLine(v cue.Value) string { return strings.Join(strings.Fields(fmt.Sprint(v)), " ") }
