package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubejson "sigs.k8s.io/json"
)

const (
	// MaxPlanSize is the most bytes that a saved plan may have.
	MaxPlanSize = 256 << 20
	// maxPlanValues bounds a plan's memory where its size does not, as in a list of single digits.
	maxPlanValues = 24_000_000
)

// ReadPlan decodes a saved plan. It refuses an unknown field, a newer version,
// and a plan whose ids, edges or late values do not fit together.
// To apply a plan that has policies, read it with compiler.ReadPlan.
func ReadPlan(data []byte) (*Plan, error) {
	if len(data) > MaxPlanSize {
		return nil, fmt.Errorf("the plan is past the limit of %d MiB", MaxPlanSize>>20)
	}
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) > maxPlanValues {
		return nil, fmt.Errorf("the plan is past the limit of %d million values", maxPlanValues/1_000_000)
	}
	// PowerShell's > writes UTF-16, with a byte-order mark.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("not a plan from `alchemy build -o json`: %w", err)
	}
	switch {
	case header.Version > PlanVersion:
		return nil, fmt.Errorf("the plan has format version %d, and this release reads up to %d: use a newer alchemy", header.Version, PlanVersion)
	case header.Version < 1:
		return nil, errors.New("not a plan from `alchemy build -o json`: it has no version")
	}
	// This decoder keeps whole numbers as int64.
	var plan Plan
	diags, err := kubejson.UnmarshalStrict(data, &plan)
	if err = errors.Join(append(diags, err)...); err == nil {
		err = plan.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	return &plan, nil
}
