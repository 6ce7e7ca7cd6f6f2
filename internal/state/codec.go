package state

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/internal/state/chunk"
)

// format allows a state 256 MiB. 100,000 objects with the longest names need a quarter of that.
var format = chunk.Format[State]{SecretType: "alchemy/state", DataKey: "state", Level: gzip.DefaultCompression, MaxSize: 256 << 20}

// errNewer marks a state that a later release wrote.
var errNewer = errors.New("it was written by a newer release of Alchemy")

func decode(text []byte) (*State, error) {
	var s State
	err := json.Unmarshal(text, &s)
	// A newer format may well not fit these types, so its version is the better explanation.
	if s.Version > Version {
		return nil, fmt.Errorf("%w (format %d, and this one reads up to %d)", errNewer, s.Version, Version)
	}
	if err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	s.upgrade()
	return &s, nil
}

// validate checks the fields that the rest of the program relies on.
func (s *State) validate() error {
	if s.Version < 1 || s.Stack == "" || s.Stage == "" || len(s.Key) == 0 || s.Clusters == nil || s.Resources == nil {
		return errors.New("a required field is missing")
	}
	known := func(label string) bool { _, found := s.Clusters[label]; return found }
	for id, resource := range s.Resources {
		if resource == nil || !known(resource.Cluster) {
			return fmt.Errorf("resource %q has no cluster", id)
		}
		for _, entry := range resource.Objects {
			if entry == nil || entry.Kind == "" || entry.Name == "" || !known(entry.Cluster) {
				return fmt.Errorf("resource %q has an incomplete object", id)
			}
		}
		for _, entry := range resource.Cloud {
			if !known(entry.Cluster) {
				return fmt.Errorf("resource %q has a cloud resource with no cluster", id)
			}
		}
	}
	return nil
}
