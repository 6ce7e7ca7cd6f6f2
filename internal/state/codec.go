package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxSize bounds a state once it is decompressed. 100,000 objects with the longest names need a quarter of it.
const maxSize = 256 << 20

// errNewer marks a state that a later release wrote.
var errNewer = errors.New("it was written by a newer release of Alchemy")

func encode(s *State) ([]byte, error) {
	var compressed bytes.Buffer
	zip := gzip.NewWriter(&compressed)
	if err := json.NewEncoder(zip).Encode(s); err != nil {
		return nil, err
	}
	err := zip.Close()
	return compressed.Bytes(), err
}

func decode(compressed []byte) (*State, error) {
	zip, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(zip, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	var s State
	err = json.Unmarshal(text, &s)
	// A newer format may well not fit these types, so its version is the better explanation.
	if s.Version > Version {
		return nil, fmt.Errorf("%w (format %d, and this one reads up to %d)", errNewer, s.Version, Version)
	}
	if err != nil {
		return nil, err
	}
	return &s, s.validate()
}

// validate holds a decoded state to what the rest of the program relies on.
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
