package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier"
)

var colourCodes = regexp.MustCompile("\x1b\\[[0-9]+m")

// TestViews draws the first file of each archive in testdata/views with the view that it is named after, and
// compares that with "want". Further files are named after other views of it. UPDATE_GOLDEN=1 rewrites them all.
func TestViews(t *testing.T) {
	views := map[string]func(*testing.T, *Terminal, []byte){
		"plan":           view(func(t *Terminal, c *applier.Changes) { t.Plan(c, View{}) }),
		"detail":         view(func(t *Terminal, c *applier.Changes) { t.Plan(c, View{Detail: true}) }),
		"markdown":       view(func(t *Terminal, c *applier.Changes) { t.Plan(c, View{Markdown: true}) }),
		"drift markdown": view(func(t *Terminal, r *applier.DriftReport) { t.Drift(r, View{Markdown: true}) }),
		"applied":        view((*Terminal).Applied),
		"destroyed":      view((*Terminal).Destroyed),
		"drift":          view(func(t *Terminal, r *applier.DriftReport) { t.Drift(r, View{}) }),
		"state":          view((*Terminal).State),
		"failed": view(func(t *Terminal, r *applier.Result) {
			t.Stopped("apply", r, errors.New(r.Resources[0].Reason+"\nthe state cannot be saved"))
			t.NextSteps("apply", r)
		}),
		"cut short": view(func(t *Terminal, r *applier.Result) {
			t.Stopped("destroy", r, fmt.Errorf("interrupted: %w", context.Canceled))
			t.NextSteps("destroy", r)
		}),
	}
	paths, err := filepath.Glob("testdata/views/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			input := archive.Files[0]
			for i := range archive.Files[1:] {
				want := &archive.Files[i+1]
				draw := views[want.Name]
				if want.Name == "want" {
					draw = views[input.Name]
				}
				var got, coloured bytes.Buffer
				draw(t, New(nil, &got, &got), input.Data)
				if os.Getenv("UPDATE_GOLDEN") != "" {
					want.Data = got.Bytes()
					if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				if !bytes.Equal(got.Bytes(), want.Data) {
					t.Errorf("%s", diff.Diff(want.Name, want.Data, "got", got.Bytes()))
				}
				draw(t, screen(&coloured, 200, 24), input.Data)
				if stripped := colourCodes.ReplaceAll(coloured.Bytes(), nil); !bytes.Equal(stripped, want.Data) {
					t.Errorf("colour changes the text:\n%s", diff.Diff(want.Name, want.Data, "got", stripped))
				}
			}
		})
	}
}

func view[T any](draw func(*Terminal, T)) func(*testing.T, *Terminal, []byte) {
	return func(t *testing.T, term *Terminal, input []byte) {
		data, err := yaml.YAMLToJSON(input)
		if err != nil {
			t.Fatal(err)
		}
		var value T
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		draw(term, value)
	}
}

// screen is a Terminal that takes the buffer for a colour terminal of that size.
func screen(to *bytes.Buffer, width, height int) *Terminal {
	term := New(nil, to, to)
	term.out = stream{Writer: to, size: func() (int, int) { return width, height }, colour: true}
	term.err = term.out
	return term
}

func TestPlanIsColouredByDirection(t *testing.T) {
	var out bytes.Buffer
	screen(&out, 80, 24).Plan(&applier.Changes{Resources: []applier.ResourceChange{{
		ID: "web", Action: applier.Update,
		Objects: []applier.ObjectChange{{Action: applier.Update, Fields: []applier.FieldChange{
			{Path: "spec.replicas", Before: json.RawMessage("2"), After: json.RawMessage("3")},
		}}},
	}}}, View{})
	if want := "spec.replicas: \x1b[31m2\x1b[0m → \x1b[32m3\x1b[0m\n"; !strings.Contains(out.String(), want) {
		t.Errorf("%q lacks %q", out.String(), want)
	}
}
