package sops

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

const valuePattern = `ENC\[AES256_GCM,data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:(\w+)\]`

var (
	wholeValue = regexp.MustCompile(`\A` + valuePattern + `\z`)
	anyValue   = regexp.MustCompile(valuePattern)
	// fileMetadata is in the text of a whole encrypted file, in any format.
	fileMetadata = regexp.MustCompile(`lastmodified\W`)
)

const valueStart = "ENC[AES256_GCM,data:"

// inBase64 is the middle of valueStart at each of base64's three alignments.
var inBase64 = []string{"RU5DW0FFUzI1Nl9HQ00s", "TkNbQUVTMjU2X0dDTSxk", "Q1tBRVMyNTZfR0NNLGRh"}

// TypeOf is the type that SOPS noted in an encrypted value, such as str or int. It is empty for any other text.
func TypeOf(text string) string {
	if found := wholeValue.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// textHasCiphertext reports whether there is an encrypted value anywhere in text.
func textHasCiphertext(text string) bool { return strings.Contains(text, valueStart) }

// holdsCiphertext also finds it in base64, as in a Secret's data.
func holdsCiphertext(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, inner := range v {
			if holdsCiphertext(inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, holdsCiphertext)
	case string:
		return textHasCiphertext(v) || slices.ContainsFunc(inBase64, func(encoded string) bool { return strings.Contains(v, encoded) })
	}
	return false
}

func lateType(sopsType string) schema.LateType {
	switch sopsType {
	case "int", "float":
		return schema.LateNumber
	case "bool":
		return schema.LateBool
	}
	return schema.LateString
}

// mapValues returns a copy of value, as it would be decrypted, with each encrypted value passed through change.
func mapValues(value any, pointer, key string, change func(pointer, key, ciphertext string) any) any {
	switch v := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			changed[name] = mapValues(v[name], pointer+"/"+jsonpointer.Escape(name), name, change)
		}
		return changed
	case []any:
		changed := []any{}
		for _, item := range v {
			// SOPS stores a comment within a list as one more item.
			if text, _ := item.(string); TypeOf(text) != "comment" {
				changed = append(changed, mapValues(item, pointer+"/"+strconv.Itoa(len(changed)), key, change))
			}
		}
		return changed
	case string:
		if TypeOf(v) != "" {
			return change(pointer, key, v)
		}
	}
	return value
}

// IsFalse reports whether the value at a pointer into a file's documents is the boolean false.
// That needs no key: the ciphertext is as long as the plain text, and False is longer than True.
func IsFalse(file schema.SecretFile, pointer string) (is bool) {
	documents, _ := manifest.Documents(file.Path, []byte(file.Ciphertext)) // a damaged file has no such value
	for n, document := range documents {
		mapValues(document.Value, "/"+strconv.Itoa(n), "", func(at, _, ciphertext string) any {
			is = is || at == pointer && falseValue.MatchString(ciphertext)
			return nil
		})
	}
	return is
}

// falseValue has five bytes, in base64.
var falseValue = regexp.MustCompile(`data:[^,=]{7}=,.*type:bool`)

// RefuseCiphertext fails for an object with an encrypted value that has been cut from its file, so that nothing can decrypt it.
// It also fails for a Secret that has ciphertext as the whole value of a key, where it would replace a password.
func RefuseCiphertext(body map[string]any) error {
	key := object.KeyOf(body)
	// A CRD's descriptions may have examples.
	if key.Is(object.CRD) || IsEncrypted(body) && !key.Is(object.Secret) || !holdsCiphertext(body) {
		return nil
	}
	values := object.SecretValues(body)
	if values == nil {
		values = map[string]string{}
		for path, leaf := range fields.Leaves(body) {
			values[path], _ = leaf.(string)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if anyValue.MatchString(values[name]) && !fileMetadata.MatchString(values[name]) {
			return fmt.Errorf("%s: the value of %s is SOPS ciphertext, which would be sent as it is: keep it in the whole file that sops wrote, "+
				"as a ManifestSet, a values file or a secrets file; or set decrypt: false if the application decrypts it", key, name)
		}
	}
	return nil
}

// Warning says that an object would reach its cluster with ENC[…] text in it. It is empty if it would not.
func Warning(body map[string]any) string {
	key := object.KeyOf(body)
	// The operators that decrypt inside the cluster all give their kind this name.
	if key.Kind == "SopsSecret" || !holdsCiphertext(body) {
		return ""
	}
	var paths []string
	for path, leaf := range fields.Leaves(body) {
		if !fields.Under(path, metadataKey) && holdsCiphertext(leaf) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	advice := "that is right only if what reads it decrypts it"
	if IsEncrypted(body) {
		advice += "; a ManifestSet with decrypt: true sends the values"
	}
	return key.String() + " is sent with SOPS's ENC[…] text in " + slices.Min(paths) + ": " + advice
}
