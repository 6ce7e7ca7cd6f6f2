package applier

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// claimOn finds the recorded claim on one of the resource's own objects.
func (s *step) claimOn(index int) *state.Claim {
	key := object.KeyOf(s.Objects[index].Body)
	for _, claim := range s.held() {
		if claim.GroupKind() == key.GroupKind() && claim.Name == key.Name {
			return claim
		}
	}
	return nil
}

// offered lists the parts of the resource's outputs that are of its own objects.
func (s *step) offered(kind schema.PartKind) []schema.Part {
	var parts []schema.Part
	for _, output := range s.Outputs {
		parts = append(parts, filter(output.Parts, func(p schema.Part) bool { return p.Kind == kind && p.Resource == s.ID })...)
	}
	return parts
}

// recall takes the late values of a resource that is not applied from its record.
func (r *run) recall(ctx context.Context, s *step) error {
	for _, part := range s.offered(schema.PartUID) {
		if claim := s.claimOn(part.Object); claim != nil {
			s.late.set(part.Kind, part.Object, claim.UID)
		}
	}
	return r.recallAddresses(ctx, s)
}

// outputs are the resource's as they are recorded and shown. A secret stays as written.
func (r *run) outputs(s *step) map[string]json.RawMessage {
	outputs := make(map[string]json.RawMessage, len(s.Outputs))
	for name, output := range s.Outputs {
		if outputs[name] = output.Value; len(output.Parts) == 0 {
			continue
		}
		var text strings.Builder
		for _, part := range output.Parts {
			value := part.Text
			if part.Kind == schema.PartSecret {
				value = "${secret." + part.Text + "}"
			} else if part.Kind != schema.PartText && r.value(part, nil) != "" {
				value = r.value(part, nil)
			}
			text.WriteString(value)
		}
		outputs[name], _ = json.Marshal(text.String()) // a string always encodes
	}
	return outputs
}
