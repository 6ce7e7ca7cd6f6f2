package effect

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// change returns what to try in place of a value. ok is false if it has nothing to try.
type change func(path Path, value any) (changed any, ok bool)

// absent stands for a value that is left out, so that the chart's default applies.
type absent struct{}

// marker is a word that no chart writes by itself. It survives quoting, and is valid in a name.
func marker(path Path) string {
	return fmt.Sprintf("zq%.3xq", sha256.Sum256(fmt.Appendf(nil, "%q", []string(path))))
}

// another is a different value of the same type.
func another(path Path, value any) (any, bool) {
	switch v := value.(type) {
	case bool:
		return !v, true
	case int64:
		return v + 1, true
	case float64:
		return v + 1, true
	case []any:
		if len(v) == 0 {
			return []any{marker(path)}, true
		}
		return append([]any{within(path, v[0])}, v[1:]...), true
	case map[string]any:
		return map[string]any{marker(path): "x"}, true
	case string:
		// Text with several lines may be YAML that the chart inlines.
		if strings.Contains(v, "\n") {
			return v + "\n# " + marker(path) + "\n", true
		}
		return v + marker(path), true
	}
	return marker(path), true
}

// within changes the scalars in an item of a list, and keeps its shape.
func within(path Path, item any) any {
	fields, isMap := item.(map[string]any)
	if _, isBool := item.(bool); isBool || isMap && len(fields) == 0 {
		return item
	}
	if !isMap {
		changed, _ := another(path, item)
		return changed
	}
	changed := map[string]any{}
	for key, value := range fields {
		changed[key] = within(path, value)
	}
	return changed
}

// empty is the value that a template's `if` takes for false.
func empty(_ Path, value any) (any, bool) {
	switch v := value.(type) {
	case int64, float64:
		return int64(0), v != int64(0)
	case []any:
		return []any{}, len(v) > 0
	case string:
		return "", v != ""
	}
	return nil, false
}

func removed(Path, any) (any, bool) { return absent{}, true }

// mostLiterals bounds how many of the strings that a value is compared with are tried.
const mostLiterals = 6

var (
	comparison = regexp.MustCompile(`\b(eq|ne|has|contains|hasPrefix|hasSuffix|regexMatch)\b`)
	quotedWord = regexp.MustCompile(`"([\w./:-]+)"`)
)

// literal tries the nth string that the templates compare a key of that name with, or a large number for a threshold.
func (c *Chart) literal(n int) change {
	return func(path Path, value any) (any, bool) {
		if number, isNumber := value.(int64); isNumber {
			return 2*number + 100, n == 0
		}
		if _, isText := value.(string); !isText {
			return nil, false
		}
		key := path[len(path)-1]
		mention := regexp.MustCompile(`[.$"]` + regexp.QuoteMeta(key) + `\b`)
		var literals []string
		for _, template := range c.outline.Templates {
			for line := range strings.Lines(template) {
				if !strings.Contains(line, key) || !mention.MatchString(line) || !comparison.MatchString(line) {
					continue
				}
				for _, word := range quotedWord.FindAllStringSubmatch(line, -1) {
					if word[1] != value && !slices.Contains(literals, word[1]) {
						literals = append(literals, word[1])
					}
				}
			}
		}
		if n >= len(literals) {
			return nil, false
		}
		return literals[n], true
	}
}
