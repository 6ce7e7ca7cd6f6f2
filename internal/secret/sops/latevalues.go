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

// LateValues turns the encrypted values of one resource's files into late values, with no key. Each value
// is first a token, which passes through merges, patches and kustomize as any other text does.
type LateValues struct {
	// Resource is the resource's id, and Dir the stack's folder.
	Resource, Dir string
	// Files are the encrypted files that were met.
	Files  []schema.SecretFile
	values []encryptedValue
}

type encryptedValue struct {
	part schema.Part
	kind schema.LateType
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
func (l *LateValues) replace(path string, data []byte, documents []manifest.Document, wanted func(map[string]any) bool) (changed bool, err error) {
	for n, document := range documents {
		if !IsEncrypted(document.Value) || !wanted(document.Value.(map[string]any)) {
			continue
		}
		body := maps.Clone(document.Value.(map[string]any))
		delete(body, metadataKey)
		if !changed {
			if err := l.add(path, data, slices.Collect(maps.Keys(body))); err != nil {
				return false, err
			}
		}
		changed = true
		documents[n].Value = mapValues(body, "/"+strconv.Itoa(n), "", l.newToken)
	}
	return changed, nil
}

func (l *LateValues) add(path string, data []byte, keys []string) error {
	text, err := Text(data)
	if err != nil {
		return err
	}
	l.Files = append(l.Files, schema.SecretFile{Path: relative(l.Dir, path), Ciphertext: string(text)})
	return RefuseBlob(path, text, keys)
}

// relative names a file from the stack's folder, where it can. A remote file keeps its address.
func relative(dir, path string) string {
	if strings.Contains(path, "//") {
		return path
	}
	from, dirErr := filepath.Abs(dir)
	to, pathErr := filepath.Abs(path)
	short, err := filepath.Rel(from, to)
	if errors.Join(dirErr, pathErr, err) != nil {
		return path
	}
	return filepath.ToSlash(short)
}

func (l *LateValues) newToken(pointer, key, ciphertext string) any {
	l.values = append(l.values, encryptedValue{
		part: schema.Part{Kind: schema.PartEncrypted, Resource: l.Resource, Object: len(l.Files) - 1, Text: pointer},
		kind: lateType(TypeOf(ciphertext)), written: "${encrypted." + notInWritten.ReplaceAllString(key, "_") + "}",
	})
	return fmt.Sprintf("%s%dx", tokenStart, len(l.values)-1)
}

// Values is for the documents of a chart's values file.
func (l *LateValues) Values(path string, data []byte, documents []manifest.Document) error {
	_, err := l.replace(path, data, documents, func(map[string]any) bool { return true })
	return err
}

// Extract replaces each token in body with the value as written, and lists the late values in order.
func (l *LateValues) Extract(body map[string]any) []schema.LateValue {
	if len(l.values) == 0 {
		return nil
	}
	var lateValues []schema.LateValue
	object.ReplaceLeaves(body, func(pointer string, leaf any) any {
		text, _ := leaf.(string)
		lateValue, written := l.lateValue(text)
		if lateValue.Parts == nil {
			return leaf
		}
		lateValue.Pointer = pointer
		lateValues = append(lateValues, lateValue)
		return written
	})
	slices.SortFunc(lateValues, func(a, b schema.LateValue) int { return strings.Compare(a.Pointer, b.Pointer) })
	return lateValues
}

// lateValue has no parts if text has no token. Kustomize's replacements may have put other text around one.
func (l *LateValues) lateValue(text string) (lateValue schema.LateValue, written string) {
	end := 0
	addText := func(text string) {
		if text != "" {
			lateValue.Parts, written = append(lateValue.Parts, schema.Part{Kind: schema.PartText, Text: text}), written+text
		}
	}
	for _, found := range token.FindAllStringSubmatchIndex(text, -1) {
		n, err := strconv.Atoi(text[found[2]:found[3]])
		if err != nil || n >= len(l.values) {
			continue
		}
		addText(text[end:found[0]])
		value := l.values[n]
		lateValue.Parts, lateValue.Type, written, end = append(lateValue.Parts, value.part), value.kind, written+value.written, found[1]
	}
	if end > 0 {
		addText(text[end:])
	}
	if len(lateValue.Parts) > 1 {
		lateValue.Type = schema.LateString
	}
	return lateValue, written
}
