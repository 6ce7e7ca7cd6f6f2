package schema

import (
	"context"
	"errors"
)

// Policy is a CUE package of rules with everything that it imports, so it can be evaluated without the stack's files.
type Policy struct {
	// Source is the entry of the stack's policies field.
	Source Position `json:"source"`
	// Packages are in import order: each imports only earlier ones, and the last has the rules.
	Packages []CUEPackage `json:"packages"`
}

// CUEPackage is the source of one CUE package.
type CUEPackage struct {
	ImportPath string `json:"importPath"`
	// Language is the language version of the package's module.
	Language string `json:"language,omitempty"`
	// Imports maps each import, as the files spell it, to the ImportPath that it resolved to.
	Imports map[string]string `json:"imports,omitempty"`
	Files   []CUEFile         `json:"files"`
}

// CUEFile is one source file of a CUEPackage.
type CUEFile struct {
	// Name is how messages refer to the file. It is never opened.
	Name string `json:"name"`
	Text string `json:"text"`
	// Embedded holds the files that @embed reads, by their path from this file's folder.
	Embedded map[string][]byte `json:"embedded,omitempty"`
}

// PolicyCheck returns the rules that the subjects violate. It is safe for concurrent use.
// An error means that the rules could not be evaluated.
type PolicyCheck func(context.Context, []PolicySubject) ([]Violation, error)

// PolicySubject is an object to check.
type PolicySubject struct {
	Body map[string]any
	// Exempt names the rules that are waived for the object.
	Exempt []string
	// Placeholder, if not empty, marks values that are not known yet. A string that contains it passes any rule.
	Placeholder string
}

// Violation is one rule that one subject violates.
type Violation struct {
	// Subject is an index into the subjects that were checked.
	Subject int
	// Rule is the rule's name. Message is its own message, which may be empty.
	Rule, Message string
	// Warning means that the violation is only shown, and stops nothing.
	Warning bool
	Reasons []Reason
	// Fix says where the rule is defined and how to waive it.
	Fix string
}

// Reason is one field that violates a rule.
type Reason struct {
	// Path is written as plans print a field's path. Text may quote the field's value, or a value
	// that contains the field, so mask it before showing it.
	Path, Text string
}

func (p Policy) validate() error {
	if len(p.Packages) == 0 {
		return errors.New("a policy needs a package")
	}
	return nil
}
