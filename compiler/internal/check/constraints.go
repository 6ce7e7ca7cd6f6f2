package check

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
)

// breach is a constraint, such as enum, pattern or required, that a value does not meet.
type breach struct {
	at      node
	message string
	// missing is set for a required field that at lacks.
	missing string
	// isCombination marks oneOf, anyOf, allOf and not. What their branches lack is reported besides.
	isCombination bool
}

// checkConstraints reports the validator's findings, one for each place, less those that a late value may yet meet.
func checkConstraints(root node, validator validation.SchemaValidator) {
	var breaches []breach
	var undecided []node
	for _, err := range validator.Validate(root.value).Errors {
		b := readBreach(root, err)
		if b.isCombination && b.at.isLate() {
			undecided = append(undecided, b.at)
		}
		breaches = append(breaches, b)
	}
	breaches = slices.DeleteFunc(breaches, func(b breach) bool {
		// A misspelt field would be reported again as a missing one.
		isReported := slices.ContainsFunc(root.report.problems, func(p Problem) bool { return b.at.holds(p.Path) })
		isUndecided := slices.ContainsFunc(undecided, func(n node) bool { return n.holds(b.at.path) })
		return isReported || isUndecided || b.missing == "" && b.at.isLate()
	})
	slices.SortStableFunc(breaches, func(a, b breach) int { return slices.Compare(a.at.path, b.at.path) })
	for len(breaches) > 0 {
		first := breaches[0]
		var missing []string
		for len(breaches) > 0 && slices.Equal(breaches[0].at.path, first.at.path) {
			if name := breaches[0].missing; name != "" {
				missing = append(missing, name)
			}
			breaches = breaches[1:]
		}
		if first.missing != "" {
			first.message = "needs " + strings.Join(missing, ", ")
		}
		first.at.fail("%s", first.message)
	}
}

func readBreach(root node, err error) breach {
	failed, isSimple := errors.AsType[*openapierrors.Validation](err)
	if !isSimple {
		// The library gives the place of a combination only in quotes, at the start of its message.
		quoted, _ := strconv.QuotedPrefix(err.Error())
		path, _ := strconv.Unquote(quoted)
		at, _ := root.follow("." + path)
		return breach{at: at, message: strings.TrimPrefix(err.Error(), quoted+" "), isCombination: true}
	}
	at, rest := root.follow("." + strings.TrimPrefix(failed.Name, "."))
	b := breach{at: at, message: strings.TrimPrefix(failed.Error(), failed.Name+" in body ")}
	if failed.Code() == openapierrors.RequiredFailCode {
		b.missing = strings.TrimPrefix(rest, ".")
	}
	return b
}
