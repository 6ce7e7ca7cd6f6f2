package sops

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// The Text of a part that is an input of a secretGenerator, and not a JSON pointer into the file's documents.
const (
	wholeFile  = "file"
	binaryFile = "binary"
	dotenvKey  = "env:"
)

// SecretInputs turns the encrypted inputs of kustomize's secretGenerator into late values. Kustomize gets a
// hash of each value's ciphertext, so the suffix of the Secret's name changes when the value does.
type SecretInputs struct {
	lateValues *LateValues
	// tokens is by the hash in base64, which is how kustomize writes it.
	tokens map[string]string
}

// SecretInputs returns the inputs of one build.
func (l *LateValues) SecretInputs() *SecretInputs { return &SecretInputs{l, map[string]string{}} }

// HasCiphertext reports whether there is an encrypted value anywhere in a file.
func HasCiphertext(data []byte) bool { return textHasCiphertext(string(data)) }

// Replace returns what kustomize reads in place of an encrypted entry of envs or of files.
func (s *SecretInputs) Replace(name string, data []byte, isEnv bool) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	s.lateValues.Files = append(s.lateValues.Files, schema.SecretFile{Path: relative(s.lateValues.Dir, name), Ciphertext: string(text)})
	isDotenv := dotenvMAC.Match(text)
	documents, _ := manifest.Documents(name, text) // any other format is refused below
	switch {
	case isEnv && isDotenv:
		return s.replaceLines(string(text)), nil
	case isEnv:
		return nil, fmt.Errorf("%s is in envs, and sops did not encrypt it as dotenv: encrypt it with --input-type dotenv --output-type dotenv", name)
	case isDotenv:
	case len(documents) == 0 || !IsEncrypted(documents[0].Value):
		return nil, fmt.Errorf("%s has encrypted values, and is not a file that sops wrote as YAML, JSON, dotenv or binary", name)
	case len(documents[0].Value.(map[string]any)) == 2 && TypeOf(object.Field[string](documents[0].Value.(map[string]any), "data")) != "" && FormatOf(text) == JSON:
		return []byte(s.hash(binaryFile, "file", string(text))), nil
	}
	return []byte(s.hash(wholeFile, "file", string(text))), nil
}

func (s *SecretInputs) replaceLines(text string) (replaced []byte) {
	for line := range strings.SplitSeq(text, "\n") {
		key, value, _ := strings.Cut(line, "=")
		if strings.HasPrefix(key, "sops_") || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if TypeOf(value) != "" {
			line = key + "=" + s.hash(dotenvKey+key, key, value)
		}
		replaced = append(replaced, line+"\n"...)
	}
	return replaced
}

func (s *SecretInputs) hash(pointer, key, ciphertext string) string {
	hash := fmt.Sprintf("encrypted%.12x", sha256.Sum256([]byte(ciphertext)))
	s.tokens[base64.StdEncoding.EncodeToString([]byte(hash))] = s.lateValues.newToken(pointer, key, "").(string)
	return hash
}

// MoveToStringData puts a token in a Secret's stringData for each hash in its data, since a late value is not encoded.
func (s *SecretInputs) MoveToStringData(objects []schema.Object) (err error) {
	if len(s.tokens) == 0 {
		return nil
	}
	for _, o := range objects {
		data, plain := object.Field[map[string]any](o.Body, "data"), object.Field[map[string]any](o.Body, "stringData")
		for key, value := range data {
			if text, _ := value.(string); s.tokens[text] != "" && object.KeyOf(o.Body).Is(object.Secret) {
				if plain == nil {
					plain = map[string]any{}
					o.Body["stringData"] = plain
				}
				// The server too lets stringData win.
				if delete(data, key); plain[key] == nil {
					plain[key] = s.tokens[text]
				}
			}
		}
		if plain != nil && len(data) == 0 {
			delete(o.Body, "data")
		}
		object.ReplaceLeaves(o.Body, func(pointer string, leaf any) any {
			text, _ := leaf.(string)
			for encoded := range s.tokens {
				if strings.Contains(text, encoded) {
					err = fmt.Errorf("%s: %s is a copy of an encrypted value of a secretGenerator, which works only in a Secret's data", object.KeyOf(o.Body), pointer)
				}
			}
			return leaf
		})
	}
	return err
}

// GeneratorInput returns the value that a part names in a decrypted file. isInput is false for any other part.
func GeneratorInput(part schema.Part, name string, plain []byte) (value string, isInput bool, err error) {
	switch key, isKey := strings.CutPrefix(part.Text, dotenvKey); {
	case isKey:
		// Kustomize takes the rest of the line as it is.
		for line := range strings.SplitSeq(string(plain), "\n") {
			if value, found := strings.CutPrefix(line, key+"="); found {
				return strings.TrimSuffix(value, "\r"), true, nil
			}
		}
		return "", true, fmt.Errorf("%s, decrypted, has no key %s", name, key)
	case part.Text == binaryFile:
		var file struct{ Data string }
		if json.Unmarshal(plain, &file) != nil || file.Data == "" || strings.ContainsRune(file.Data, utf8.RuneError) {
			return "", true, fmt.Errorf("%s, decrypted, is not UTF-8 text: put its base64 in the data of an encrypted Secret", name)
		}
		return file.Data, true, nil
	}
	return string(plain), part.Text == wholeFile, nil
}

// Ciphertexts has the ciphertext of each part that may name the file, by the part's Text. sops keeps that of a value that is not edited.
func Ciphertexts(file schema.SecretFile) map[string]string {
	all := map[string]string{wholeFile: file.Ciphertext, binaryFile: file.Ciphertext}
	for line := range strings.SplitSeq(file.Ciphertext, "\n") {
		if key, value, _ := strings.Cut(line, "="); TypeOf(value) != "" {
			all[dotenvKey+key] = value
		}
	}
	documents, _ := manifest.Documents(file.Path, []byte(file.Ciphertext)) // a dotenv file has none
	for n, document := range documents {
		mapValues(document.Value, fmt.Sprint("/", n), "", func(pointer, _, ciphertext string) any {
			all[pointer] = ciphertext
			return nil
		})
	}
	return all
}
