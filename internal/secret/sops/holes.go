package sops

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Holes turns the encrypted values of one resource's files into holes, with no key. Each value
// is first a token, which passes through merges, patches and kustomize as any other text does.
type Holes struct {
	// Resource is the resource's id, and Dir the stack's folder.
	Resource, Dir string
	// Files are the encrypted files that were met.
	Files  []schema.SecretFile
	values []encryptedValue
}

type encryptedValue struct {
	part schema.Part
	kind schema.HoleType
	// written stands for the value in the plan. It has no trace of the file's name or ciphertext, which may change freely.
	written string
}

// A token has only letters and digits, so that no delimiter of kustomize cuts it.
const tokenStart = "alchemyencryptedvalue"

var (
	token        = regexp.MustCompile(tokenStart + `(\d+)x`)
	notInWritten = regexp.MustCompile(`[^\w-]`)
)

// replace takes the sops block off each of a file's documents that is wanted, and puts tokens for its values.
func (h *Holes) replace(path string, data []byte, documents []manifest.Document, wanted func(map[string]any) bool) (changed bool, err error) {
	for n, document := range documents {
		if !IsEncrypted(document.Value) || !wanted(document.Value.(map[string]any)) {
			continue
		}
		body := maps.Clone(document.Value.(map[string]any))
		delete(body, metadataKey)
		if !changed {
			if err := h.add(path, data, slices.Collect(maps.Keys(body))); err != nil {
				return false, err
			}
		}
		changed = true
		documents[n].Value = mapValues(body, "/"+strconv.Itoa(n), "", h.newToken)
	}
	return changed, nil
}

func (h *Holes) add(path string, data []byte, keys []string) error {
	text, err := Text(data)
	if err != nil {
		return err
	}
	h.Files = append(h.Files, schema.SecretFile{Path: relative(h.Dir, path), Ciphertext: string(text)})
	return RefuseBlob(path, text, keys)
}

// relative names a file from the stack's folder, where it can.
func relative(dir, path string) string {
	from, dirErr := filepath.Abs(dir)
	to, pathErr := filepath.Abs(path)
	short, err := filepath.Rel(from, to)
	if errors.Join(dirErr, pathErr, err) != nil {
		return path
	}
	return filepath.ToSlash(short)
}

func (h *Holes) newToken(pointer, key, ciphertext string) any {
	h.values = append(h.values, encryptedValue{
		part: schema.Part{Kind: schema.PartEncrypted, Resource: h.Resource, Object: len(h.Files) - 1, Text: pointer},
		kind: holeType(TypeOf(ciphertext)), written: "${encrypted." + notInWritten.ReplaceAllString(key, "_") + "}",
	})
	return fmt.Sprintf("%s%dx", tokenStart, len(h.values)-1)
}

// Values is for the documents of a chart's values file.
func (h *Holes) Values(path string, data []byte, documents []manifest.Document) error {
	_, err := h.replace(path, data, documents, func(map[string]any) bool { return true })
	return err
}

// Extract replaces each token in body with the value as written, and lists the holes in order.
func (h *Holes) Extract(body map[string]any) []schema.Hole {
	if len(h.values) == 0 {
		return nil
	}
	var holes []schema.Hole
	object.ReplaceLeaves(body, func(pointer string, leaf any) any {
		text, _ := leaf.(string)
		hole, written := h.hole(text)
		if hole.Parts == nil {
			return leaf
		}
		hole.Pointer = pointer
		holes = append(holes, hole)
		return written
	})
	slices.SortFunc(holes, func(a, b schema.Hole) int { return strings.Compare(a.Pointer, b.Pointer) })
	return holes
}

// hole has no parts if text has no token. Kustomize's replacements may have put other text around one.
func (h *Holes) hole(text string) (hole schema.Hole, written string) {
	end := 0
	addText := func(text string) {
		if text != "" {
			hole.Parts, written = append(hole.Parts, schema.Part{Kind: schema.PartText, Text: text}), written+text
		}
	}
	for _, found := range token.FindAllStringSubmatchIndex(text, -1) {
		n, err := strconv.Atoi(text[found[2]:found[3]])
		if err != nil || n >= len(h.values) {
			continue
		}
		addText(text[end:found[0]])
		value := h.values[n]
		hole.Parts, hole.Type, written, end = append(hole.Parts, value.part), value.kind, written+value.written, found[1]
	}
	if end > 0 {
		addText(text[end:])
	}
	if len(hole.Parts) > 1 {
		hole.Type = schema.HoleString
	}
	return hole, written
}
