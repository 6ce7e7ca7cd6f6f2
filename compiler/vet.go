package compiler

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/check"
	"github.com/alchemy/alchemy/schema"
)

// Vet checks the stack at path and the objects that it makes, in every stage
// unless o.Stage names one. The notes say what could not be checked.
func Vet(ctx context.Context, path string, o Options) (notes []string, err error) {
	src, err := open(path)
	if err != nil {
		return nil, err
	}
	stages := []stage{{name: o.Stage}}
	if o.Stage == "" {
		root, _ := src.evaluate(defaultStage, nil)
		stages = everyStage(root)
	}
	if o.apis, err = check.APIs(o.KubeVersion); err != nil {
		return nil, err
	}
	o.Warn = eachOnce(o.Warn)
	var faults []tree.Fault
	shownBy := map[sameFault][]string{}
	for _, st := range stages {
		s, err := src.settle(st, o.Set)
		if err != nil {
			return nil, err
		}
		found, more, err := (&compilation{settings: s, options: o, tracing: true}).vet(ctx)
		if err != nil {
			return nil, err
		}
		for _, f := range distinct(found) {
			key := sameFault{f.At, f.Message}
			faults, shownBy[key] = append(faults, f), append(shownBy[key], cmp.Or(st.key, st.name))
		}
		notes = append(notes, more...)
	}
	for i, f := range faults {
		if names := shownBy[sameFault{f.At, f.Message}]; len(names) < len(stages) {
			faults[i].Message = inStages(f.Message, names)
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes), failure(ctx, faults)
}

func inStages(message string, names []string) string {
	if len(names) == 1 {
		return "in stage " + names[0] + ": " + message
	}
	return "in stages " + strings.Join(names, ", ") + ": " + message
}

// eachOnce drops the warnings that another stage has given already.
func eachOnce(warn func(string)) func(string) {
	var given sync.Map
	return func(warning string) {
		if _, again := given.LoadOrStore(warning, true); !again && warn != nil {
			warn(warning)
		}
	}
}

// vet checks the objects of the resources that compile, whatever is wrong with the rest.
func (c *compilation) vet(ctx context.Context) (faults []tree.Fault, notes []string, err error) {
	plan, faults := c.run(ctx)
	l, err := layOut(ctx, plan, c.options)
	if err != nil {
		return nil, nil, err
	}
	t := tracer{compilation: c, files: map[string][]*tree.Node{}}
	for _, f := range l.faults {
		faults = append(faults, t.valuesFault(f))
	}
	var all []*made
	var objects []schema.Object
	for _, r := range plan.Resources {
		for _, m := range l.objects[r.ID] {
			all, objects = append(all, m), append(objects, m.Object)
		}
	}
	problems, notes, err := check.Objects(objects, c.options.KubeVersion)
	for _, p := range problems {
		if m := all[p.Object]; !m.isRenderedLate(p.Path) {
			faults = append(faults, t.objectFault(m, p))
		}
	}
	return faults, notes, err
}
